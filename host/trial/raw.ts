import { appendFileSync, closeSync, existsSync, fsyncSync, mkdirSync, openSync, renameSync } from 'node:fs';
import { streamPath } from '../runs/exhibits.ts';
import type { Run } from '../runs/run.ts';

const SUFFIXES = ['stream.jsonl', 'stdout.json', 'stderr.txt'];

/** Streams a client's output to disk as it arrives. */
export function openRawFiles(run: Run, label: string) {
  mkdirSync(run.path('raw'), { recursive: true });
  const files = {
    stdout: openSync(streamPath(run, label), 'w'),
    stderr: openSync(run.path('raw', `${label}.stderr.txt`), 'w'),
  };
  return {
    record: (stream: keyof typeof files, chunk: Buffer) => appendFileSync(files[stream], chunk),
    close() {
      fsyncSync(files.stdout);
      for (const fd of Object.values(files)) closeSync(fd);
    },
  };
}

/** Keeps the output of an attempt that does not count, and frees the label's names for the next. */
export function shelveRawFiles(run: Run, label: string, attempt: number): void {
  for (const suffix of SUFFIXES) {
    const path = run.path('raw', `${label}.${suffix}`);
    if (existsSync(path)) renameSync(path, run.path('raw', `${label}.attempt-${attempt}.${suffix}`));
  }
}
