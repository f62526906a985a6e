import { closeSync, openSync, readSync } from 'node:fs';
import { MEGABYTE } from '../../../host/system/files.ts';
import type { Reading } from './record.ts';
import { readLine, skimRecord } from './skim.ts';

const MAX_LINE_BYTES = 32 * MEGABYTE;
const NEWLINE = 0x0a;

// Shared, since reading is synchronous. Only the pages that a long line needs ever take up memory.
const buffer = Buffer.allocUnsafeSlow(MAX_LINE_BYTES);

/** The records of a transcript that may matter to a count, from byte `position` on. */
export function readRecords(path: string, position = 0): Generator<Reading> {
  // A last line without its newline may have been cut anywhere, so it is parsed in full.
  return readLines(path, skimRecord, position, readLine);
}

/** What `skim` makes of each line. It must keep no part of the buffer that it is given. */
export function* readLines<Item>(
  path: string,
  skim: (line: Buffer) => Item | undefined,
  position = 0,
  readLast = skim,
): Generator<Item> {
  const file = openSync(path, 'r');
  try {
    for (let kept = 0, read = 1; read > 0; position += read) {
      read = readSync(file, buffer, kept, Math.min(MEGABYTE / 4, buffer.length - kept), position);
      const chunk = buffer.subarray(0, kept + read);
      let start = 0;
      for (let end = chunk.indexOf(NEWLINE, kept); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
        const record = skim(chunk.subarray(start, end));
        if (record) yield record;
        start = end + 1;
      }
      const last = read === 0 && readLast(chunk);
      if (last) yield last;
      kept = start === 0 ? chunk.length : chunk.copy(buffer, 0, start);
      // The start of a line past the limit is dropped, so that its end counts as one unreadable line.
      if (kept === buffer.length) kept = buffer.write('…');
    }
  } finally {
    closeSync(file);
  }
}
