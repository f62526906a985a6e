import { existsSync, readFileSync } from 'node:fs';
import { StreamObserver } from '../../core/claude/observer.ts';
import type { Exhibits } from '../../core/rules/rule.ts';
import { forEachLine } from '../claude/lines.ts';
import type { Run } from './run.ts';

const MAX_DIFF_CHARACTERS = 40_000;

export const streamPath = (run: Run, label: string) => run.path('raw', `${label}.stream.jsonl`);
export const diffPath = (run: Run, label: string) => run.path('diffs', `${label}.diff`);

export function replayStream(run: Run, label: string, options: { keepText?: boolean } = {}): StreamObserver {
  const observer = new StreamObserver(options);
  const path = streamPath(run, label);
  if (existsSync(path)) forEachLine(path, (line) => observer.observe(line));
  return observer;
}

export function exhibitsOf(run: Run): Exhibits {
  return {
    exchanges: (label) => replayStream(run, label, { keepText: true }).exchanges,
    diff(label) {
      const diff = existsSync(diffPath(run, label)) ? readFileSync(diffPath(run, label), 'utf8') : '';
      return diff.length > MAX_DIFF_CHARACTERS
        ? `${diff.slice(0, MAX_DIFF_CHARACTERS)}\n… the rest is in diffs/${label}.diff`
        : diff;
    },
  };
}
