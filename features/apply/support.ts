import { sameModel } from '../../core/claude/model.ts';
import { SETUP_CHANGED } from '../../core/claude/setup/changes.ts';
import { ExplainedError, InputError } from '../../core/errors.ts';
import type { Results } from '../../core/evidence/results.ts';
import type { Arm } from '../../core/experiment/arm.ts';
import { useDecision } from '../../core/run/verdict.ts';
import { locateClient } from '../../host/claude/executable.ts';
import { everydaySetting, type EverydaySetting } from '../../host/claude/inspect.ts';
import { approvingStudy, standingRun, standingVerdict } from '../../host/machine/standing.ts';
import { editedInstructions, whyStale } from '../../host/machine/survey.ts';
import { loadExperiment } from '../../host/run/experiments.ts';
import { listRuns } from '../../host/run/list.ts';
import type { Run } from '../../host/run/run.ts';
import { requireIntact } from '../../host/run/verify.ts';
import type { Switch } from './proposal.ts';

/** A verdict that may be acted on. */
export interface Support extends Switch {
  study: Results;
  everyday: EverydaySetting;
}

/** Throws unless a study's approval stands, is intact, is current and is about the user's everyday model. */
export async function findSupport(projectDir: string, asked: string | undefined): Promise<Support> {
  const { name } = await loadExperiment(projectDir, asked ?? onlyApproved(projectDir));
  const standing = standingRun(projectDir, name);
  const run = approvingStudy(projectDir, name);
  const study = run?.results();
  if (!standing || !run || !study) throw nothingApproved(standing);
  const [stale, everyday] = await Promise.all([
    locateClient().then((client) => whyStale(standing, client)),
    everydaySetting(projectDir),
    requireIntact(run, study),
  ]);

  const arms = armsOfVerdict(study);
  if (![arms.baseline, arms.candidate].some(({ model }) => sameModel(model, everyday.model))) {
    throw new ExplainedError({
      problem: `Your everyday model is ${everyday.model}, but study ${run.id} tested ${arms.baseline.model}.`,
      remedy: 'Run a study on the model that you use, or switch to the one that was tested.',
    });
  }
  if (stale.length > 0) {
    throw new ExplainedError({
      problem: `The verdict is stale: ${stale.join('; ')}.`,
      remedy:
        editedInstructions(standing).length > 0
          ? `Undo the edit, or test the new text with \`calibrate run ${name}\`.`
          : stale.some((why) => why.startsWith(SETUP_CHANGED))
            ? `Undo the change, or test the new set-up with \`calibrate run ${name}\`.`
            : `\`calibrate run ${name} --canary\` checks it again in a few trials, if the arms, tasks and margins are the same.`,
    });
  }
  return { ...arms, study, everyday };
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
