// `control.jsonl` is a run's one control file: the events of its life, from which its status is folded. Any process
// may append to it, so no request is ever overwritten, and writing takes no lock.
import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import * as z from 'zod';
import { newStatus, RunEvent, transition, type RunStatus } from '../../core/run/life.ts';
import { CauseSchema, RunSummary } from '../../core/run/run.ts';
import { jsonLine, parseJsonLines, readCached, readJson } from '../system/files.ts';
import { dataPath } from '../system/paths.ts';

const Entry = z.object({ at: z.iso.datetime(), event: RunEvent });

export const controlPath = (runDir: string) => join(runDir, 'control.jsonl');

export function appendEvent(runDir: string, event: RunEvent): void {
  appendFileSync(controlPath(runDir), jsonLine({ at: new Date().toISOString(), event }), {
    mode: 0o600,
    flush: true,
  });
}

export function foldStatus(runDir: string, createdAt: string): RunStatus {
  const text = existsSync(controlPath(runDir)) ? readFileSync(controlPath(runDir), 'utf8') : '';
  return parseJsonLines(text, Entry).reduce(
    (status, { event, at }) => transition(status, event, at),
    statusOfFormat1(runDir) ?? newStatus(createdAt),
  );
}

const Format1Status = z.object({
  state: z.enum(['open', 'parked', 'stopped', 'finished', 'cancelled']),
  at: z.iso.datetime(),
  causes: z.array(CauseSchema).default([]),
  summary: RunSummary.nullable().default(null),
});
const Format1Handover = z.object({ project_dir: z.string(), asker: z.string().nullable().default(null) });

/** Format 1 kept the same facts in four files. Later events go on from them. */
function statusOfFormat1(runDir: string): RunStatus | undefined {
  if (!existsSync(join(runDir, 'status.json'))) return undefined;
  const { state, ...stored } = readJson(join(runDir, 'status.json'), Format1Status);
  const handover = readCached(dataPath('handovers', `${basename(runDir)}.json`), Format1Handover);
  const cancelled = state !== 'finished' && existsSync(join(runDir, 'cancelled.json'));
  return {
    ...stored,
    state: cancelled ? 'cancelled' : state === 'open' ? 'running' : state,
    owner: handover?.project_dir === join(runDir, '../..') ? { kind: 'worker', asker: handover.asker } : null,
    asked: {},
    pausedByUser: existsSync(join(runDir, '.pause')),
  };
}
