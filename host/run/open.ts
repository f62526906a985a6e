import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { relative } from 'node:path';
import type { Agents } from '../../agents/agent.ts';
import { InputError } from '../../core/errors.ts';
import type { PlannedTask } from '../../core/experiment/plan.ts';
import { DAY_MS } from '../../core/input/date.ts';
import { slug } from '../../core/names.ts';
import { RECORD_FORMAT, runCommand, type RunRecord } from '../../core/run/run.ts';
import { writeJson } from '../system/files.ts';
import { withUserLock } from '../system/lock.ts';
import { hideFolder, openResultsDir, resultsDir } from '../system/results.ts';
import { warn } from '../system/warn.ts';
import { clientOf } from './context.ts';
import { isUnedited, type LoadedExperiment } from './experiments.ts';
import { changedEvidence } from './hashes.ts';
import { rivalStudy, unfinishedRun } from './list.ts';
import { projectName, rememberProject } from './projects.ts';
import { Run } from './run.ts';

export interface RunOptions extends Pick<
  RunRecord,
  'machine' | 'rehearsal' | 'origin' | 'fresh' | 'client' | 'metered' | 'parts_shown' | 'spare' | 'shared'
> {
  agents: Agents;
  projectDir: string;
  loaded: LoadedExperiment;
  /** Another rule than the experiment's own, as for a canary. */
  rule?: string;
  /** The id of the run that this one extends or checks. */
  buildsOn?: string;
}

/** The unfinished run that a request would resume. Throws if the experiment has been edited under paid trials. */
export function resumableRun({
  projectDir,
  loaded,
  rehearsal,
  buildsOn,
  fresh,
  client,
  metered,
  shared,
}: RunOptions): Run | undefined {
  const run = unfinishedRun(projectDir, loaded.name, rehearsal);
  if (!run) return undefined;
  const edited = !isUnedited(loaded, run);
  const nothingToLose = run.state() !== 'running' && (rehearsal || !run.hasAttempts());
  const askedOtherwise = run.record().cites !== (buildsOn ?? null);
  const registeredOtherwise =
    (shared && !run.record().shared) ||
    (fresh && !run.record().fresh) ||
    (client && client !== (clientOf(run)?.version ?? run.record().client));
  const paidOtherwise = metered !== run.record().metered;
  if (nothingToLose && (edited || askedOtherwise || registeredOtherwise || paidOtherwise || hasLapsed(run)))
    return undefined;
  const remedy = `Resume it with \`${runCommand(run.record())}\`, or give it up with \`calibrate cancel ${run.id}\`.`;
  if (paidOtherwise) {
    const payer = metered ? 'your subscription, and a run keeps to one route' : 'an API key, in real money';
    throw new InputError({ problem: `The unfinished run ${run.id} is paid for by ${payer}.`, remedy });
  }
  // A run is resumed without a question, and asking for a short canary is no consent to the rest of a study.
  if ((buildsOn && askedOtherwise) || registeredOtherwise) {
    throw new InputError({
      problem: `${run.id} is unfinished, and it is not the run that you asked for.`,
      remedy,
    });
  }
  if (!edited) return run;
  throw new InputError({
    problem: `Since the unfinished run ${run.id} began, ${whatWasEdited(run, loaded)}.`,
    remedy: `Undo the edit to resume it, or give it up with \`calibrate cancel ${run.id}\`.`,
  });
}

function whatWasEdited(run: Run, { name, tasks }: LoadedExperiment): string {
  const hashes = (list: PlannedTask[]) => new Map(list.map((task) => [task.name, task.hash]));
  const [then, now] = [hashes(run.plan()?.tasks ?? tasks), hashes(tasks)];
  const changes = [...new Set([...then.keys(), ...now.keys()])]
    .filter((task) => then.get(task) !== now.get(task))
    .map(
      (task) =>
        `the task ${task} has been ${then.has(task) ? (now.has(task) ? 'edited' : 'removed') : 'added'}`,
    );
  const rest = changes.length > 5 ? [`${changes.length - 5} more tasks differ`] : [];
  return [...changes.slice(0, 5), ...rest].join(', ') || `the file of the experiment ${name} has been edited`;
}

/** Whether a run that has spent nothing is better begun again, with today's client, attestation and consent. */
function hasLapsed(run: Run): boolean {
  const { rehearsal, asked_at, spare, shared } = run.record();
  if ((rehearsal && run.state() !== 'paused') || rivalStudy(run)) return true;
  // One that waits for spare allowance, or for a shared study, may well go for days without a trial.
  const isPatient = Boolean(spare ?? shared) && run.plan() !== undefined;
  return (!isPatient && Date.now() - Date.parse(asked_at) > DAY_MS) || changedEvidence(run).length > 0;
}

/** Resumes the experiment's unfinished run or makes a new one. Two commands at once get the same run. */
export function openRun(runOptions: RunOptions): Promise<Run> {
  const { projectDir, loaded, rehearsal } = runOptions;
  prepareResultsFolder(projectDir);
  return withUserLock(() => {
    const resumable = resumableRun(runOptions);
    if (resumable) return resumable;
    unfinishedRun(projectDir, loaded.name, rehearsal)?.send({ type: 'cancel' });
    return createRun(newRunId(loaded.name, rehearsal), runOptions);
  });
}

export function newRunId(experiment: string, rehearsal: boolean): string {
  const stamp = new Date().toISOString().replace(/[-:]/g, '').slice(0, 15).replace('T', '-');
  return [
    ...(rehearsal ? ['rehearsal'] : []),
    slug(experiment, 'run'),
    stamp,
    randomBytes(2).toString('hex'),
  ].join('-');
}

export function createRun(
  id: string,
  { agents: _, projectDir, loaded, rule, buildsOn, ...runOptions }: RunOptions,
): Run {
  const run = new Run(projectDir, id);
  const now = new Date().toISOString();
  const record: RunRecord = {
    format: RECORD_FORMAT,
    run_id: id,
    project: projectName(projectDir),
    experiment: loaded.name,
    experiment_hash: loaded.hash,
    rule: rule ?? loaded.experiment.rule,
    ...runOptions,
    cites: buildsOn ?? null,
    created_at: now,
    asked_at: now,
    credits_enabled: false,
    reserve_percent: null,
  };
  hideFolder(run.path());
  writeJson(run.path('run.json'), record, 0o600);
  return run;
}

export function prepareResultsFolder(projectDir: string): void {
  const isNew = !existsSync(resultsDir(projectDir));
  const folder = relative(projectDir, openResultsDir(projectDir));
  if (isNew && folder !== 'results')
    warn(`results/ is your own, so the evidence of runs here is kept in ${folder}/.`);
  rememberProject(projectDir);
}
