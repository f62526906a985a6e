import { once } from 'node:events';
import { rmSync, statSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { basename, join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import { glob } from 'tinyglobby';
import { errorCode, explain } from '../../../core/errors.ts';
import { sha256 } from '../../../core/hash.ts';
import { listFolder, MEGABYTE } from '../../../host/system/files.ts';
import { cachePath, PACKAGE_DIR } from '../../../host/system/paths.ts';
import { claudeConfigDir } from '../paths.ts';
import { digestOf, ignoringFailure, type IndexEntry } from './index-entry.ts';
import type { IndexerData } from './indexer.ts';
import type { Source } from './ledger.ts';

/** Each thread takes about 30 MB, and about as long to start as 30 MB takes to read. */
const MAX_THREADS = 4;
const BYTES_PER_THREAD = 30 * MEGABYTE;

/** Digests every transcript, reading again only those that changed since they were indexed. */
export async function scanTranscripts(problems: string[]): Promise<Source[]> {
  const root = join(claudeConfigDir(), 'projects');
  const indexDir = cachePath('audit', sha256(root).slice(0, 16));
  const entries = (await glob('*/**/*.jsonl', { cwd: root, dot: true })).sort().map((file) => ({
    folder: file.slice(0, file.indexOf('/')),
    transcript: join(root, file),
    path: join(indexDir, sha256(file).slice(0, 32)),
  }));
  const orphans = new Set(listFolder(indexDir));
  await indexInParallel(entries.filter(({ path }) => !orphans.delete(basename(path))));
  for (const name of orphans) ignoringFailure(() => rmSync(join(indexDir, name)));

  const sources: Source[] = [];
  for (const entry of entries) {
    try {
      sources.push({ folder: entry.folder, digest: digestOf(entry) });
    } catch (error) {
      if (errorCode(error) === undefined) throw error;
      problems.push(`A transcript is not counted. ${explain(error).message}`);
    }
    // A worker that audits must go on answering its server.
    await setImmediate();
  }
  return sources;
}

/** Only warms the index. Whatever a thread fails to do is done, or reported, by the reader that follows. */
async function indexInParallel(entries: IndexEntry[]): Promise<void> {
  const bytes = entries.reduce(
    (sum, { transcript }) => sum + (ignoringFailure(() => statSync(transcript).size) ?? 0),
    0,
  );
  const threads = Math.min(
    MAX_THREADS,
    availableParallelism(),
    entries.length,
    Math.floor(bytes / BYTES_PER_THREAD),
  );
  if (threads < 2) return;
  const workerData: IndexerData = { entries, taken: new Int32Array(new SharedArrayBuffer(4)) };
  const options = { workerData, execArgv: [], resourceLimits: { maxYoungGenerationSizeMb: 8 } };
  const start = () => once(new Worker(join(PACKAGE_DIR, 'dist', 'indexer.js'), options), 'exit');
  await Promise.allSettled(Array.from({ length: threads }, start));
}
