import { closeSync, openSync, readSync } from 'node:fs';
import { MEGABYTE } from './files.ts';

const MAX_LINE_BYTES = 8 * MEGABYTE;

/** Splits output into lines. An overlong line is dropped, where `readline` would hold all of it in memory. */
export function lineSplitter(onLine: (line: string) => void): { push(chunk: Buffer): void; end(): void } {
  let pieces: Buffer[] = [];
  let bytes = 0;
  const hold = (piece: Buffer) => {
    bytes += piece.length;
    if (bytes > MAX_LINE_BYTES) pieces = [];
    else pieces.push(piece);
  };
  const end = () => {
    const line = Buffer.concat(pieces).toString();
    [pieces, bytes] = [[], 0];
    if (line) onLine(line);
  };
  return {
    end,
    push(chunk) {
      let start = 0;
      for (let at = chunk.indexOf('\n'); at >= 0; start = at + 1, at = chunk.indexOf('\n', start)) {
        hold(chunk.subarray(start, at));
        end();
      }
      hold(chunk.subarray(start));
    },
  };
}

export function forEachLine(path: string, onLine: (line: string) => void): void {
  const lines = lineSplitter(onLine);
  const fd = openSync(path, 'r');
  try {
    for (;;) {
      const chunk = Buffer.allocUnsafe(64 * 1024);
      const length = readSync(fd, chunk);
      if (length === 0) return lines.end();
      lines.push(chunk.subarray(0, length));
    }
  } finally {
    closeSync(fd);
  }
}
