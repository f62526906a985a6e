import { appendFileSync, closeSync, existsSync, fsyncSync, openSync } from 'node:fs';
import { MEGABYTE } from '../../host/system/files.ts';
import { forEachLine, lineSplitter } from '../../host/system/lines.ts';

export const MAX_OUTPUT_BYTES = 64 * MEGABYTE;

/** Streams a client's output to disk, line by line as it arrives. `clean` takes out of a line what must not be stored. */
export function openRawFiles(prefix: string, clean: (line: string) => string) {
  const open = (path: string) => {
    const fd = openSync(path, 'w', 0o600);
    return { fd, lines: lineSplitter((line) => appendFileSync(fd, `${clean(line)}\n`)) };
  };
  const files = { stdout: open(`${prefix}.stream.jsonl`), stderr: open(`${prefix}.stderr.txt`) };
  return {
    record: (stream: keyof typeof files, chunk: Buffer) => files[stream].lines.push(chunk),
    close() {
      for (const { fd, lines } of Object.values(files)) {
        lines.end();
        fsyncSync(fd);
        closeSync(fd);
      }
    },
  };
}

/** Reads a stored stream, if there is one. */
export function readRawLines(prefix: string, read: (line: string) => void): void {
  const path = `${prefix}.stream.jsonl`;
  if (existsSync(path)) forEachLine(path, read);
}
