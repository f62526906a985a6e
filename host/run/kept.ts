// A baseline trial that the user has already paid for stands in for a new one. docs/method.md says why that is fair.
import { cpSync, existsSync, rmSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import type { Agents } from '../../agents/agent.ts';
import { ExplainedError } from '../../core/errors.ts';
import { Preflight } from '../../core/evidence/results.ts';
import { Arm, substanceOf } from '../../core/experiment/arm.ts';
import { armsOf, clientVersionOf, Plan } from '../../core/experiment/plan.ts';
import { hashValue } from '../../core/hash.ts';
import { DAY_MS } from '../../core/input/date.ts';
import { procedureOf } from '../../core/rules/procedures.ts';
import { lineageOf } from '../../core/rules/study/question.ts';
import { StudyTerms } from '../../core/rules/study/terms.ts';
import { describeOutcome, TrialResult, TrialSpec } from '../../core/run/trial.ts';
import { readJsonIfPresent, readOrWarn } from '../system/files.ts';
import { RunContext } from './context.ts';
import { pastRuns } from './list.ts';
import { visibleProjects } from './projects.ts';
import { Run } from './run.ts';
import { recordOf, recordTrial } from './store.ts';
import { diffFile, RAW_SUFFIXES, rawPrefix, readStart, readTrialResult, trialPath } from './trial-files.ts';

const MAX_AGE_MS = 30 * DAY_MS;
const LIST_FILE = 'pre-artifacts/kept.json';

const KeptTrial = z.object({
  run_id: z.string(),
  label: z.string(),
  /** Its task's name in the borrowing run. */
  task: z.string(),
  conditions: z.string(),
});
export type KeptTrial = z.infer<typeof KeptTrial>;

/** All that two trials must share for one to stand in for the other. A conversation has none. */
export async function conditionsOf(
  context: RunContext,
  { arm, task, messages }: Pick<TrialSpec, 'arm' | 'task' | 'messages'>,
): Promise<string | undefined> {
  const { plan } = context;
  if (messages || plan.rehearsal) return undefined;
  const { applied, fable_access: route } = context.preflight();
  return hashValue({
    ...settingOf(plan, context.arm(arm), applied),
    machine: context.run.record().machine,
    route,
    task: plan.tasks.find(({ name }) => name === task)?.hash,
    dependencies: await (await context.task(task)).dependenciesKey(),
  });
}

function settingOf(plan: Plan, arm: Arm, applied?: Preflight['applied']) {
  const { max_turns, timeout_seconds, max_trial_cost_usd } = plan.limits;
  return {
    // The version that ran it, whether the run or the arm chose that.
    client_version: clientVersionOf(plan, arm.name),
    arm: substanceOf({ ...arm, client: undefined }, applied),
    // A key caches for five minutes and a subscription for an hour, at other prices.
    metered: plan.metered,
    prices: arm.prices,
    limits: [max_turns, timeout_seconds, max_trial_cost_usd],
  };
}

const mayReuse = (plan: Plan) => !plan.rehearsal && ['study', 'compare'].includes(plan.rule);

/**
 * The earlier trials that may serve as this plan's baseline, oldest first, as far as plans alone can tell.
 * No trial is picked by its outcome: a run lends all that fit, or nothing.
 */
export function reusableTrials(plan: Plan, projectDir: string, past = pastRuns(projectDir)): KeptTrial[] {
  if (!mayReuse(plan)) return [];
  const lineage = lineageOf(plan, past);
  const used = new Set(
    past
      .filter((run) => lineage.includes(run.plan.run_id))
      .flatMap(({ trials }) => trials.map(({ session_id }) => session_id)),
  );
  const taskNamed = new Map(plan.tasks.map(({ name, hash }) => [hash, name]));
  const wanted = hashValue(settingOf(plan, plan.baseline));

  return (
    past
      .filter((run) => !lineage.includes(run.plan.run_id))
      // Dropping some of a run's tasks may have been a choice by outcome, which would select its luck.
      .filter((run) => run.plan.tasks.every(({ hash }) => taskNamed.has(hash)))
      .flatMap(({ plan: source, stored }) => {
        const arms = armsOf(source).filter((arm) => hashValue(settingOf(source, arm)) === wanted);
        const run = arms.length > 0 ? findRunAnywhere(source.run_id, projectDir) : undefined;
        const fitting = (run ? stored.graded : []).flatMap(({ trial, started_at, conditions }) => {
          const task = taskNamed.get(source.tasks.find(({ name }) => name === trial.task)?.hash ?? '');
          const isFit =
            arms.some(({ name }) => name === trial.arm) &&
            !trial.kept_from &&
            !(trial.session_id && used.has(trial.session_id));
          if (
            !isFit ||
            !task ||
            !conditions ||
            !started_at ||
            Date.now() - Date.parse(started_at) >= MAX_AGE_MS
          )
            return [];
          return [
            { trial, started_at, kept: { run_id: source.run_id, label: trial.label, task, conditions } },
          ];
        });
        return run && isSound(run) && fitting.every(({ trial }) => isWhole(run, trial)) ? fitting : [];
      })
      .sort((a, b) => a.started_at.localeCompare(b.started_at))
      .map(({ kept }) => kept)
  );
}

/** For a forecast: those of runs that had the dependencies which are installed now, going by one trial of each run. */
export async function stillReusable(
  agents: Agents,
  trials: KeptTrial[],
  projectDir: string,
): Promise<KeptTrial[]> {
  const current = new Set<string>();
  for (const { run_id, label, conditions } of new Map(trials.map((kept) => [kept.run_id, kept])).values()) {
    const source = findRunAnywhere(run_id, projectDir);
    const trial = source && readTrialResult(source, label);
    if (
      trial &&
      conditions === (await conditionsOf(new RunContext(source, agents), trial).catch(() => undefined))
    )
      current.add(run_id);
  }
  return trials.filter(({ run_id }) => current.has(run_id));
}

/** Fixes, at registration, which trials the run may use. */
export async function freezeKeptTrials(context: RunContext): Promise<void> {
  const { run, plan } = context;
  if (run.record().fresh || !mayReuse(plan)) return;
  const trials: KeptTrial[] = [];
  for (const kept of reusableTrials(plan, run.projectDir))
    if (kept.conditions === (await conditionsOf(context, { arm: plan.baseline.name, task: kept.task })))
      trials.push(kept);
  if (trials.length > 0) run.writeJson(LIST_FILE, { format: 1, trials });
}

/** Copies in the kept trial that is this trial's turn, if there is one. The nth baseline trial of a task takes the nth. */
export async function reuseKeptTrial(
  context: RunContext,
  trial: TrialSpec,
): Promise<TrialResult | undefined> {
  const { run, plan } = context;
  if (trial.arm !== plan.baseline.name || readStart(run, trial.label, 1)) return undefined;
  const list = readJsonIfPresent(run.path(LIST_FILE), z.object({ trials: z.array(KeptTrial) }))?.trials ?? [];
  const forTask = list.filter(({ task }) => task === trial.task);
  const kept = forTask.length > 0 ? forTask[earlierTurns(plan, trial)] : undefined;
  // The dependencies may have changed since the run was registered.
  const source =
    kept &&
    kept.conditions === (await conditionsOf(context, trial)) &&
    findRunAnywhere(kept.run_id, run.projectDir);
  if (!kept || !source) {
    rmSync(trialPath(run, trial.label, ''), { recursive: true, force: true }); // What an interrupted copy left.
    return undefined;
  }

  const original = recordOf(source.id).trials.find(({ label }) => label === kept.label);
  if (!original || !isWhole(source, original)) {
    throw new ExplainedError({
      problem: `The trial ${kept.label} of ${source.id}, which this run registered to use, has been altered or removed.`,
      remedy: `Restore it, or delete the whole of ${source.path()}: this run then pays for new trials in its place.`,
    });
  }
  run.writeJson(`trials/${trial.label}/kept.json`, { format: 1, run_id: source.id, label: kept.label });
  cpSync(trialPath(source, kept.label, ''), trialPath(run, trial.label, ''), {
    recursive: true,
    filter: (path) =>
      path !== trialPath(source, kept.label, 'result.json') &&
      !/\/trials\/[^/]+\/start-\d+\.json$/.test(path),
  });
  cpSync(source.path(diffFile(kept.label)), run.path(diffFile(trial.label)));
  for (const suffix of RAW_SUFFIXES)
    cpSync(`${rawPrefix(source, kept.label)}.${suffix}`, `${rawPrefix(run, trial.label)}.${suffix}`);
  const result = { ...original, ...trial, kept_from: source.id };
  recordTrial(run, result);
  run.tell({ kind: 'note', text: `${describeOutcome(result)}, kept from ${source.id} at no cost` });
  return result;
}

/** How many of the run's earlier pairs have this trial's task. An extension's begin after the baseline trials that it has. */
function earlierTurns(whole: Plan, { pair, task }: TrialSpec): number {
  const { procedure, plan } = procedureOf(whole);
  const inherited = StudyTerms.safeParse(plan.terms).data?.extends?.observations ?? [];
  const first = inherited.filter(({ arm }) => arm === plan.baseline.name).length + 1;
  return Array.from({ length: pair - first }, (_, index) => procedure.taskOf(plan, first + index)).filter(
    (each) => each === task,
  ).length;
}

function findRunAnywhere(runId: string, projectDir: string): Run | undefined {
  return [projectDir, ...visibleProjects()].map((dir) => new Run(dir, runId)).find((run) => run.exists());
}

/** A run whose evidence was found wanting lends nothing. */
function isSound(run: Run): boolean {
  return readOrWarn(() => run.results()?.controls.every(({ holds }) => holds) ?? true) === true;
}

function isWhole(run: Run, trial: TrialResult): boolean {
  const files = [
    run.path(diffFile(trial.label)),
    trialPath(run, trial.label, 'edits'),
    ...RAW_SUFFIXES.map((suffix) => `${rawPrefix(run, trial.label)}.${suffix}`),
  ];
  return (
    files.every((file) => existsSync(file)) &&
    isDeepStrictEqual(
      readOrWarn(() => readTrialResult(run, trial.label)),
      trial,
    )
  );
}
