import { mkdirSync } from 'node:fs';
import type { Agent, Agents, Scope, Switch } from '../../agents/agent.ts';
import { ExplainedError, InputError } from '../../core/errors.ts';
import type { Results } from '../../core/evidence/results.ts';
import type { Arm } from '../../core/experiment/arm.ts';
import { sameModel } from '../../core/experiment/model-names.ts';
import { callsOfArm } from '../../core/report/setup.ts';
import { useDecision } from '../../core/run/verdict.ts';
import { FAILED_HOOK, nameOf, untestedLosses, type SetupPart } from '../../core/setup/parts.ts';
import {
  approvingStudy,
  requireApplicable,
  standingRun,
  standingVerdict,
} from '../../host/machine/standing.ts';
import { whyStale } from '../../host/machine/survey.ts';
import { editsSince } from '../../host/run/edits.ts';
import { loadExperiment } from '../../host/run/experiments.ts';
import { listRuns } from '../../host/run/list.ts';
import type { Run } from '../../host/run/run.ts';
import { requireIntact } from '../../host/run/verify.ts';
import { dataPath } from '../../host/system/paths.ts';

/** A verdict that may be acted on. */
export interface Support extends Switch {
  study: Results;
  agent: Agent;
  /** The one asked for, unless the agent has no file for it. */
  scope: Scope;
}

/** Throws unless a study's approval stands, is intact, is current and is about the model and effort that the user works at. */
export async function findSupport(
  agents: Agents,
  projectDir: string,
  asked: string | undefined,
  wanted: Scope,
): Promise<Support> {
  const { name, experiment } = await loadExperiment(projectDir, asked ?? onlyApproved(projectDir));
  const standing = standingRun(projectDir, name);
  const run = approvingStudy(projectDir, name);
  const study = run?.results();
  if (!standing || !run || !study) throw nothingApproved(standing);
  requireApplicable(study, experiment.min_tasks);
  mkdirSync(dataPath(), { recursive: true, mode: 0o700 });
  const agent = agents.of(study.plan.baseline);
  const scope = agent.scopes.includes(wanted) ? wanted : agent.scopes[0];
  const [stale, inUse] = await Promise.all([
    agent.executables.locate().then((client) => whyStale(agents, standing, client)),
    // A project's own settings may hide what the user has everywhere else.
    agent.currentSetting(scope === 'user' ? dataPath() : projectDir),
    requireIntact(agents, run, study),
  ]);

  const arms = armsOfVerdict(study);
  requireTestedStart(inUse, arms, study);
  if (stale.length > 0) {
    throw new ExplainedError({
      problem: `The verdict is stale: ${stale.join('; ')}.`,
      remedy: (await editsSince(agents, standing)).some(({ isAboutVerdict }) => isAboutVerdict)
        ? `The verdict is about what you edited. Undo the edit, or test it with \`calibrate run ${name}\`.`
        : `\`calibrate run ${name} --canary\` checks it again in a few trials, if the arms, tasks and margins are the same.`,
    });
  }
  return { ...arms, study, agent, scope };
}

/** A verdict compares two settings, and says nothing of a move from a third. */
function requireTestedStart(
  { model, effort }: { model: string; effort: string | null },
  { baseline, candidate }: Switch,
  { plan, preflight }: Pick<Results, 'plan' | 'preflight'>,
): void {
  const effortOf = (arm: Arm) => preflight.applied[arm.name]?.effort ?? arm.effort;
  if ([baseline, candidate].some((arm) => sameModel(arm.model, model) && effortOf(arm) === effort)) return;
  const isSameModel = sameModel(baseline.model, model);
  throw new ExplainedError({
    problem: isSameModel
      ? `You work at ${effort ?? 'no'} effort, but study ${plan.run_id} tested a move from ${effortOf(baseline) ?? 'no'} effort.`
      : `Your everyday model is ${model}, at ${effort ?? 'no'} effort, but study ${plan.run_id} tested a move from ${baseline.model}.`,
    remedy: `Test a move from what you use: give the baseline in experiments/${plan.experiment}.yaml ${isSameModel ? '' : `\`model: ${model}\` and `}\`effort: ${effort ?? 'none'}\`, and run \`calibrate run ${plan.experiment}\`.`,
  });
}

/** What would go, untested, with the plugins that the candidate does without. It is read afresh, since a hook that no arm ran is in no snapshot. */
export function untestedInPlugins({ baseline, candidate, study }: Support, present: SetupPart[]): string[] {
  const hooksFailed = FAILED_HOOK in callsOfArm(study, baseline.name);
  const wasTested = ({ kind, name }: SetupPart) =>
    kind === 'hook'
      ? !hooksFailed
      : baseline.setup?.parts.some((part) => part.kind === kind && part.name === name);
  const plugins = present.filter(
    ({ kind, plugin }) =>
      kind === 'plugin' &&
      candidate.setup?.left_out.some((part) => part.kind === kind && part.plugin === plugin),
  );
  return untestedLosses(
    plugins.map((plugin) => {
      const others = present.filter(
        (part) => part !== plugin && part.plugin === plugin.plugin && !wasTested(part),
      );
      const named = others.map((part) =>
        part.kind === 'hook' ? 'its hooks, of which some may have failed' : nameOf(part),
      );
      return { ...plugin, untested: [...(plugin.untested ?? []), ...new Set(named)] };
    }),
  );
}

function onlyApproved(projectDir: string): string {
  const runs = listRuns(projectDir).filter(({ record }) => !record.rehearsal);
  const studied = [
    ...new Set(runs.filter(({ record }) => record.rule === 'study').map(({ record }) => record.experiment)),
  ];
  const approved = studied.filter((name) => approvingStudy(projectDir, name));
  if (approved.length <= 1) return approved[0] ?? studied.at(-1) ?? 'quick';
  throw new InputError({
    problem: `More than one experiment has approved a candidate: ${approved.join(', ')}.`,
    remedy: 'Name the one to apply.',
  });
}

function nothingApproved(standing: Run | undefined): ExplainedError {
  if (standing?.record().rule === 'style') {
    return new ExplainedError({
      problem:
        'There is nothing to apply: a style verdict says whether the replies differ, not which arm is better.',
      remedy: `Read the replies in ${standing.path('report.html')}, and edit your CLAUDE.md yourself.`,
    });
  }
  const isStudied = ['study', 'canary'].includes(standing?.record().rule ?? '');
  const summary = isStudied && standing ? standingVerdict(standing) : undefined;
  return new ExplainedError({
    problem: summary
      ? `There is nothing to apply, since the standing verdict is ${summary.decision}. ${summary.summary}`
      : 'There is no verdict of a study to apply. A quick run or a rehearsal is never applied, and nor is a ladder.',
    remedy:
      summary?.details['outcome'] === 'inconclusive'
        ? `\`calibrate run ${summary.experiment} --extend\` adds pairs to that study.`
        : `\`calibrate run ${summary?.experiment ?? 'study'}\` starts a study.`,
  });
}

function armsOfVerdict({ plan, preflight, decision }: Results): Switch {
  const resolved = (arm: Arm) => ({ ...arm, model: preflight.applied[arm.name]?.model ?? arm.model });
  const candidate = plan.candidates.find(({ name }) => useDecision(name) === decision);
  if (!candidate) throw new Error(`${decision} names no candidate.`);
  return { baseline: resolved(plan.baseline), candidate: resolved(candidate) };
}
