import { existsSync } from 'node:fs';
import { ProgressEvent } from '../../core/run.ts';
import { forEachLine } from '../claude/lines.ts';
import type { Run } from './run.ts';

/** A crash can leave half a line. */
export function parseProgress(line: string): ProgressEvent | undefined {
  try {
    return ProgressEvent.parse(JSON.parse(line));
  } catch {
    return undefined;
  }
}

export function latestActivity(run: Run): string | undefined {
  const path = run.path('progress.jsonl');
  let latest: string | undefined;
  if (!existsSync(path)) return latest;
  forEachLine(path, (line) => {
    const event = parseProgress(line);
    if (event?.kind === 'activity') latest = [event.text, event.detail].filter(Boolean).join(', ');
  });
  return latest;
}
