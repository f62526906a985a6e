import { mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { sha256 } from '../../../core/hash.ts';
import { digestRecords, type Digest } from './digest.ts';
import { readRecords } from './records.ts';

/** Raise this whenever a transcript would be digested differently. */
const INDEX_VERSION = 3;

/** A transcript, and the file of the index that holds its digest. */
export interface IndexEntry {
  transcript: string;
  path: string;
}

/** Reads the transcript only if it has changed since the entry was written, or the entry is damaged. */
export function digestOf({ transcript, path }: IndexEntry): Digest {
  // Taken before reading, so that a file which grows meanwhile is read again next time.
  const { ino, size, mtimeMs, ctimeMs } = statSync(transcript);
  // An entry opens with a hash of both the transcript's state and the entry's own text.
  const seal = (text: string) => sha256(`${INDEX_VERSION} ${ino} ${size} ${mtimeMs} ${ctimeMs} ${text}`);
  const [sealed, stored = ''] = ignoringFailure(() => readFileSync(path, 'utf8'))?.split('\n') ?? [];
  if (sealed === seal(stored)) return JSON.parse(stored) as Digest;

  const digest = digestRecords(readRecords(transcript), basename(transcript, '.jsonl'));
  const text = JSON.stringify(digest);
  ignoringFailure(() => {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    writeFileSync(path, `${seal(text)}\n${text}`);
  });
  return digest;
}

/** The index only saves time: without it the audit is the same. */
export function ignoringFailure<Result>(action: () => Result): Result | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}
