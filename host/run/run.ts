import { appendFileSync, existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Results } from '../../core/evidence/results.ts';
import { Plan } from '../../core/experiment/plan.ts';
import { ProgressEvent, RunRecord, RunStatus } from '../../core/run/run.ts';
import { listFolder, readJson, readJsonIfPresent, writeJson } from '../system/files.ts';
import { forEachLine } from '../system/lines.ts';
import { isLocked } from '../system/lock.ts';

export type RunState = Exclude<RunStatus['state'], 'open'> | 'running' | 'paused';

/** One run's folder under `results/`, which holds all that is known about it. */
export class Run {
  readonly projectDir: string;
  readonly id: string;

  constructor(projectDir: string, id: string) {
    this.projectDir = projectDir;
    this.id = id;
  }

  path(...parts: string[]): string {
    return join(this.projectDir, 'results', this.id, ...parts);
  }

  /** Held by the process that works on the run. */
  get lockPath(): string {
    return this.path('.lock');
  }

  record(): RunRecord {
    return readJson(this.path('run.json'), RunRecord);
  }

  amend(changes: Partial<RunRecord>): void {
    writeJson(this.path('run.json'), { ...this.record(), ...changes });
  }

  status(): RunStatus {
    const stored = readJson(this.path('status.json'), RunStatus);
    return stored.state !== 'finished' && this.isCancelled() ? { ...stored, state: 'cancelled' } : stored;
  }

  setStatus(state: RunStatus['state'], details: Partial<Pick<RunStatus, 'causes' | 'summary'>> = {}): void {
    writeJson(this.path('status.json'), { format: 1, state, at: new Date().toISOString(), ...details });
  }

  state(): RunState {
    const { state } = this.status();
    if (state !== 'open') return state;
    return isLocked(this.lockPath) ? 'running' : 'paused';
  }

  isUnfinished(): boolean {
    return !['finished', 'cancelled'].includes(this.status().state);
  }

  /** A file of its own, so that the working process cannot overwrite the request. */
  cancel(): void {
    writeJson(this.path('cancelled.json'), { format: 1, at: new Date().toISOString() });
  }

  isCancelled(): boolean {
    return existsSync(this.path('cancelled.json'));
  }

  /** Asks whichever process works on the run to stop, and to leave it for a later `run`. */
  requestPause(): void {
    writeFileSync(this.path('.pause'), '');
  }

  shouldStop(): boolean {
    return this.isCancelled() || existsSync(this.path('.pause'));
  }

  plan(): Plan | undefined {
    return readJsonIfPresent(this.path('pre-artifacts', 'plan.json'), Plan);
  }

  results(): Results | undefined {
    return readJsonIfPresent(this.path('results.json'), Results);
  }

  /** Whether a client was ever started on a trial. */
  hasAttempts(): boolean {
    return listFolder(this.path('trials')).some((name) => !name.startsWith('.'));
  }

  tell(event: ProgressEvent): void {
    appendFileSync(this.path('progress.jsonl'), `${JSON.stringify(event)}\n`);
  }

  announce(text: string): void {
    this.tell({ kind: 'activity', text, since_ms: Date.now() });
  }
}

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
