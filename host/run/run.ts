import { appendFileSync, existsSync, readFileSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { ExplainedError } from '../../core/errors.ts';
import { Results } from '../../core/evidence/results.ts';
import { Plan, PLAN_FORMAT } from '../../core/experiment/plan.ts';
import { isLive, isOver, RunEvent, shownState, type RunStatus } from '../../core/run/life.ts';
import { ProgressEvent, RECORD_FORMAT, RunRecord } from '../../core/run/run.ts';
import {
  listFolder,
  parseJsonLines,
  readJson,
  readJsonIfPresent,
  writeAtomic,
  writeJson,
} from '../system/files.ts';
import { isLocked, tryLock, type Lock } from '../system/lock.ts';
import { runFolder } from '../system/results.ts';
import { appendEvent, controlPath, foldStatus } from './control.ts';

/** One run's folder of evidence. Every command and worker reads and changes a run's state through this. */
export class Run {
  readonly projectDir: string;
  readonly id: string;
  private readonly folder: string;
  private stored: RunRecord | undefined;
  private folded: { size: number; status: RunStatus } | undefined;

  constructor(projectDir: string, id: string) {
    this.projectDir = projectDir;
    this.id = id;
    this.folder = runFolder(projectDir, id);
  }

  path(...parts: string[]): string {
    return join(this.folder, ...parts);
  }

  exists(): boolean {
    return existsSync(this.path('run.json'));
  }

  /** Call before writing to the folder, which must not be made again where it no longer is. */
  requireFolder(): void {
    if (this.exists()) return;
    throw new ExplainedError({
      problem: `The folder of ${this.id} is no longer in ${dirname(this.folder)}.`,
      remedy: 'If you moved the project, repeat the command in its new place: the run goes on from there.',
    });
  }

  write(file: string, content: string | Buffer): void {
    this.requireFolder();
    writeAtomic(this.path(file), content, 0o600);
  }

  writeJson(file: string, value: unknown): void {
    this.requireFolder();
    writeJson(this.path(file), value, 0o600);
  }

  /** What the run is, with what the user last asked of it. */
  record(): RunRecord {
    return { ...this.firstRecord(), ...this.logged().asked } as RunRecord;
  }

  /** A live state is true only while its owner holds the lock, which the kernel frees however the owner ends. */
  status(): RunStatus {
    const status = this.logged();
    return isLive(status.state) && !this.isOwned() ? { ...status, state: 'paused' } : status;
  }

  /** The state as commands print it. */
  state() {
    return shownState(this.status().state);
  }

  isUnfinished(): boolean {
    return !isOver(this.logged().state);
  }

  send(event: RunEvent): void {
    this.requireFolder();
    appendEvent(this.path(), event);
  }

  /** Takes the run's lock, unless another process has it. */
  async own(): Promise<Lock | undefined> {
    this.requireFolder();
    // Asking whether a run is owned takes its lock for an instant, so one refusal proves nothing.
    return tryLock(this.path('.lock')) ?? sleep(100).then(() => tryLock(this.path('.lock')));
  }

  async untilUnowned(signal?: AbortSignal): Promise<void> {
    while (this.isOwned()) await sleep(50, undefined, { signal });
  }

  /** The study that this run adds pairs to. */
  extendedRun(): Run | undefined {
    const { rule, cites } = this.record();
    return rule === 'study' && cites ? new Run(this.projectDir, cites) : undefined;
  }

  plan(): Plan | undefined {
    return readJsonIfPresent(this.path('pre-artifacts', 'plan.json'), Plan, PLAN_FORMAT);
  }

  results(): Results | undefined {
    return readJsonIfPresent(this.path('results.json'), Results);
  }

  /** The labels of the trials that were begun. */
  trialLabels(): string[] {
    return listFolder(this.path('trials')).filter((name) => !name.startsWith('.'));
  }

  /** Whether the trial was copied from another run, which paid for it. */
  isKept(label: string): boolean {
    return existsSync(this.path('trials', label, 'kept.json'));
  }

  /** Whether a client was ever started on a trial. */
  hasAttempts(): boolean {
    return this.trialLabels().some((label) => !this.isKept(label));
  }

  /** Progress is only for show, so a folder that has moved must not stop the paid trial that reports it. */
  tell(event: ProgressEvent): void {
    if (this.exists())
      appendFileSync(this.path('progress.jsonl'), `${JSON.stringify(event)}\n`, { mode: 0o600 });
  }

  announce(text: string): void {
    this.tell({ kind: 'activity', text, since_ms: Date.now() });
  }

  latestActivity(): string | undefined {
    const path = this.path('progress.jsonl');
    const events = parseJsonLines(existsSync(path) ? readFileSync(path, 'utf8') : '', ProgressEvent);
    const latest = events.findLast(({ kind }) => kind === 'activity');
    const progress = events.findLast(({ kind }) => kind === 'progress');
    return (
      latest &&
      [[latest.text, latest.detail].filter(Boolean).join(', '), progress?.text].filter(Boolean).join('\n')
    );
  }

  private isOwned(): boolean {
    return existsSync(this.path('.lock')) && isLocked(this.path('.lock'));
  }

  private firstRecord(): RunRecord {
    return (this.stored ??= readJson(this.path('run.json'), RunRecord, RECORD_FORMAT));
  }

  /** The last that was read stands in once the folder has gone. */
  private logged(): RunStatus {
    const size = statSync(controlPath(this.path()), { throwIfNoEntry: false })?.size ?? 0;
    if (!this.folded || size > this.folded.size)
      this.folded = { size, status: foldStatus(this.path(), this.firstRecord().created_at) };
    return this.folded.status;
  }
}
