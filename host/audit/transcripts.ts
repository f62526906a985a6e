import { mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { glob } from 'tinyglobby';
import { digestRecords, type Digest } from '../../core/audit/transcripts/digest.ts';
import type { Source } from '../../core/audit/transcripts/ledger.ts';
import { errorCode, messageOf } from '../../core/errors.ts';
import { sha256 } from '../../core/hash.ts';
import { listFolder } from '../files.ts';
import { cachePath, claudeConfigDir } from '../paths.ts';
import { readRecords } from './records.ts';

/** Raise this whenever a transcript would be digested differently. */
const INDEX_VERSION = 1;

export type Progress = (done: number, files: number) => void;

/** Digests every transcript, reading again only those that changed since they were indexed. */
export async function scanTranscripts(problems: string[], progress?: Progress): Promise<Source[]> {
  const root = join(claudeConfigDir(), 'projects');
  const indexDir = cachePath('audit', sha256(root).slice(0, 16));
  const files = (await glob('*/**/*.jsonl', { cwd: root, dot: true })).sort();
  const stale = new Set(listFolder(indexDir));
  const sources: Source[] = [];

  for (const [done, file] of files.entries()) {
    const name = sha256(file).slice(0, 32);
    stale.delete(name);
    try {
      const digest = digestOf(join(root, file), join(indexDir, name));
      sources.push({ folder: file.slice(0, file.indexOf('/')), digest });
    } catch (error) {
      if (errorCode(error) === undefined) throw error;
      problems.push(`A transcript could not be read, and is not counted (${messageOf(error)}).`);
    }
    progress?.(done + 1, files.length);
    // A worker that audits must go on answering its server.
    await setImmediate();
  }
  for (const name of stale) ignoringFailure(() => rmSync(join(indexDir, name)));
  return sources;
}

function digestOf(path: string, entryPath: string): Digest {
  // Taken before reading, so that a file which grows meanwhile is read again next time.
  const { ino, size, mtimeMs, ctimeMs } = statSync(path);
  // An entry opens with a hash of both the file's state and the entry's own text.
  const seal = (text: string) => sha256(`${INDEX_VERSION} ${ino} ${size} ${mtimeMs} ${ctimeMs} ${text}`);
  const [sealed, stored = ''] = ignoringFailure(() => readFileSync(entryPath, 'utf8'))?.split('\n') ?? [];
  if (sealed === seal(stored)) return JSON.parse(stored) as Digest;

  const digest = digestRecords(readRecords(path), basename(path, '.jsonl'));
  const text = JSON.stringify(digest);
  ignoringFailure(() => {
    mkdirSync(join(entryPath, '..'), { recursive: true, mode: 0o700 });
    writeFileSync(entryPath, `${seal(text)}\n${text}`);
  });
  return digest;
}

/** The index only saves time: without it the audit is the same. */
function ignoringFailure<Result>(action: () => Result): Result | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}
