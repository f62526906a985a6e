import { randomBytes } from 'node:crypto';
import { InputError } from '../../core/errors.ts';
import type { Preflight } from '../../core/evidence/results.ts';
import { substanceOf, type Arm, type ArmSpec } from '../../core/experiment/arm.ts';
import { trialLimits } from '../../core/experiment/limits.ts';
import { armsOf, namesClients, PLAN_FORMAT, PlannedTask, type Plan } from '../../core/experiment/plan.ts';
import { callsOfArm } from '../../core/report/setup.ts';
import { ruleNamed } from '../../core/rules/index.ts';
import { requireEnoughTasks } from '../../core/rules/suite.ts';
import { notesOf } from '../../core/setup/parts.ts';
import { readOrWarn } from '../system/files.ts';
import { earlierArm } from './edits.ts';
import { pastRuns, validRuns } from './list.ts';
import type { RunOptions } from './open.ts';
import { Run } from './run.ts';

/** A scripted ladder shows all that it can in so many. */
const REHEARSED_PAIRS = 4;

/**
 * The plan that a run would freeze now. Commands draft one beforehand too, to refuse a bad experiment
 * and to say what it would cost.
 */
export function draftPlan(
  { agents, projectDir, loaded, rehearsal, buildsOn, rule, metered }: Omit<RunOptions, 'machine' | 'origin'>,
  runId = 'draft',
  clientVersion = '',
  applied?: Preflight['applied'],
  /** By name, the version of each arm that asks for one. Until they are known, an arm keeps the word that it was written with. */
  armVersions?: Map<string, string>,
): Plan {
  const { experiment, tasks, files, setup } = loaded;
  const earlierRun = buildsOn ? (new Run(projectDir, buildsOn).results() ?? null) : null;
  const withVersion = ({ client: asked, ...spec }: ArmSpec) => {
    const client = armVersions ? armVersions.get(spec.name) : asked === 'present' ? undefined : asked;
    return { ...spec, ...(client && { client }) };
  };
  const readArm = (spec: ArmSpec): Arm => {
    const earlier = earlierArm(earlierRun, spec.name, rule);
    const own = setup?.setups.get(spec.name);
    if (spec.setup === 'mine' && !own) throw new Error('The set-up has not been read.');
    return { ...agents.of(spec).readArm(withVersion(spec), projectDir, earlier), ...(own && { setup: own }) };
  };
  const [first, ...others] = experiment.candidates;
  const draft: Omit<Plan, 'terms'> = {
    format: PLAN_FORMAT,
    run_id: runId,
    experiment: loaded.name,
    experiment_hash: loaded.hash,
    rule: rule ?? experiment.rule,
    rehearsal,
    client_version: clientVersion,
    ...(metered && { metered }),
    registered_at: new Date().toISOString(),
    seed: randomBytes(16).toString('hex'),
    baseline: readArm(experiment.baseline),
    candidates: [readArm(first), ...others.map(readArm)],
    tasks: tasks.map((task) => PlannedTask.parse(task)),
    ...(setup?.tasksLeftOut.length && { tasks_left_out: setup.tasksLeftOut }),
    ...(setup &&
      earlierRun &&
      (rule ?? experiment.rule) === 'study' && {
        earlier_calls: Object.fromEntries(
          armsOf(earlierRun.plan).map(({ name }) => [name, callsOfArm(earlierRun, name)]),
        ),
      }),
    // More trials of a study have its limits, whatever the defaults are by now.
    limits: {
      ...experiment.limits,
      ...(earlierRun && trialLimits(earlierRun.plan.limits)),
      ...experiment.statedLimits,
      ...(rehearsal &&
        experiment.rule === 'compare' && {
          max_pairs: Math.min(REHEARSED_PAIRS, experiment.limits.max_pairs),
        }),
    },
  };
  if (draft.rule === 'study' && !rehearsal) requireEnoughTasks(draft, experiment.min_tasks);
  if (!experiment.aa_check) refuseIdenticalArms(armsOf(draft), clientVersion);
  const terms = ruleNamed(draft.rule).register({
    draft,
    applied,
    options: experiment.options,
    files,
    notes: [...(setup?.snapshots.values() ?? [])].flatMap(notesOf),
    earlier: earlierRun,
    pastRuns: () => pastRuns(projectDir).filter(({ plan }) => plan.run_id !== runId),
  });
  const aliases_moved = applied ? aliasesMoved(projectDir, draft, applied) : [];
  return { ...draft, terms, ...(aliases_moved.length > 0 && { aliases_moved }) };
}

function aliasesMoved(
  projectDir: string,
  draft: Omit<Plan, 'terms'>,
  applied: Preflight['applied'],
): string[] {
  const last = readOrWarn(() => validRuns(projectDir, draft.experiment).at(-1)?.run.results());
  const sentences = (last && !namesClients(draft) ? armsOf(last.plan) : []).flatMap(({ name, model }) => {
    const [then, now] = [last?.preflight.applied[name]?.model, applied[name]?.model];
    const isAskedStill = armsOf(draft).some((arm) => arm.name === name && arm.model === model);
    return isAskedStill && then !== now
      ? `"${model}" meant ${then} in ${last?.run_id}, and now means ${now}.`
      : [];
  });
  return [...new Set(sentences)];
}

function refuseIdenticalArms(arms: Arm[], clientVersion: string): void {
  const seen = new Map<string, string>();
  for (const arm of arms) {
    const { name } = arm;
    const setting = substanceOf({ ...arm, client: arm.client ?? clientVersion });
    const twin = seen.get(setting);
    seen.set(setting, name);
    if (twin === undefined) continue;
    throw new InputError({
      problem: `The arms ${twin} and ${name} are identical: the same model, effort, CLAUDE.md and settings.${arm.setup ? ` So is what they have of your set-up. ${arm.setup.not_carried.filter((line) => line.startsWith('No arm has')).join(' ')}`.trimEnd() : ''}`,
      remedy: 'Make them differ, or add `aa_check: true` to measure chance alone.',
    });
  }
}
