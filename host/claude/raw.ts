import { appendFileSync, closeSync, existsSync, fsyncSync, mkdirSync, openSync, renameSync } from 'node:fs';
import * as z from 'zod';
import { StreamObserver } from '../../core/claude/observer.ts';
import type { Run } from '../run/run.ts';
import { streamPath } from '../run/trial-files.ts';
import { lineSplitter } from '../system/lines.ts';

const SUFFIXES = ['stream.jsonl', 'stdout.json', 'stderr.txt'];

const Greeting = z.object({
  initialize: z.object({
    account: z.object({ email: z.string().nullish(), organization: z.string().nullish() }),
  }),
});

/** People share a run's folder. The client names the account in its first answer, and tells the model its address. */
export function withoutAccount(line: string, answers: Record<string, unknown>): string {
  const { email, organization } = Greeting.safeParse(answers).data?.initialize.account ?? {};
  const unnamed = organization
    ? line.replace(`"organization":${JSON.stringify(organization)}`, '"organization":"(left out)"')
    : line;
  return email ? unnamed.replaceAll(email, '(an address)') : unnamed;
}

/** Streams a client's output to disk, line by line as it arrives. */
export function openRawFiles(run: Run, label: string) {
  mkdirSync(run.path('raw'), { recursive: true });
  const greeting = new StreamObserver();
  const open = (path: string) => {
    const fd = openSync(path, 'w');
    const lines = lineSplitter((line) => {
      if (!('initialize' in greeting.answers)) greeting.observe(line);
      appendFileSync(fd, `${withoutAccount(line, greeting.answers)}\n`);
    });
    return { fd, lines };
  };
  const files = {
    stdout: open(streamPath(run, label)),
    stderr: open(run.path('raw', `${label}.stderr.txt`)),
  };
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

/** Keeps the output of an attempt that does not count, and frees the label's names for the next. */
export function shelveRawFiles(run: Run, label: string, attempt: number): void {
  for (const suffix of SUFFIXES) {
    const path = run.path('raw', `${label}.${suffix}`);
    if (existsSync(path)) renameSync(path, run.path('raw', `${label}.attempt-${attempt}.${suffix}`));
  }
}
