import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { ExplainedError, InputError } from '../../core/errors.ts';
import type { Results } from '../../core/evidence/results.ts';
import { parseExperiment } from '../../core/experiment/experiment.ts';
import { isRevoked } from '../../core/rules/canary/history.ts';
import { solvesForNoMore } from '../../core/rules/study/evidence.ts';
import { observationsOf, replay, testsOf } from '../../core/rules/study/sequence.ts';
import { StudyTerms } from '../../core/rules/study/terms.ts';
import { requireEnoughTasks } from '../../core/rules/suite.ts';
import type { RunSummary } from '../../core/run/run.ts';
import { keepDecision } from '../../core/run/verdict.ts';
import { listRuns, pastRuns, validRuns } from '../run/list.ts';
import type { RunOptions } from '../run/open.ts';
import { Run } from '../run/run.ts';
import { readUserText } from '../system/files.ts';
import { FIXTURES_DIR } from '../system/paths.ts';

/** The run with the latest valid verdict. A smoke test or a ladder never displaces another rule's. */
export function standingRun(projectDir: string, experiment: string): Run | undefined {
  const runs = validRuns(projectDir, experiment);

  return (runs.findLast(({ record }) => !['quick', 'compare'].includes(record.rule)) ?? runs.at(-1))?.run;
}

/** What a standing run's verdict comes to, given the later runs that were cancelled or whose folders are gone. */
export function standingVerdict(run: Run): RunSummary | undefined {
  const { summary, at } = run.status();
  const plan = run.plan();
  if (!summary?.approved || !plan || plan.rule === 'quick') return summary ?? undefined;

  const past = pastRuns(run.projectDir);
  const later = past
    .filter((other) => other.plan.experiment === plan.experiment && other.plan.rule === 'study')
    .flatMap(({ plan: other, stored: { verdict } }) => {
      // A project that has been moved since is known by its experiment.
      const wasHere =
        verdict && !existsSync(verdict.project_dir) && other.experiment_hash === plan.experiment_hash;
      return verdict && (wasHere || verdict.project_dir === run.projectDir) ? [verdict] : [];
    })
    .findLast((other) => other.summary.run_id !== run.id && other.at > at && other.summary.valid);
  const studyId = studyOf(run).id;
  const study = past.find((other) => other.plan.run_id === studyId)?.plan ?? plan;
  const why = isRevoked(study, summary.approved, past)
    ? `The verdict for ${summary.approved} is revoked: canaries found it failing too many tasks that ${plan.baseline.name} passes.`
    : later &&
      later.summary.approved !== summary.approved &&
      `The later study ${later.summary.run_id}, whose folder is gone, ended in ${later.summary.decision}.`;
  return why
    ? { ...summary, decision: keepDecision(plan.baseline.name), approved: null, summary: why, reasons: [] }
    : summary;
}

/** The study whose approval stands for an experiment: not one that a later study or a canary's alarm has overturned. */
export function approvingStudy(projectDir: string, experiment: string): Run | undefined {
  const standing = standingRun(projectDir, experiment);
  if (!standing || !['study', 'canary'].includes(standing.record().rule)) return undefined;
  return standingVerdict(standing)?.approved ? studyOf(standing) : undefined;
}

function studyOf(run: Run): Run {
  const { rule, cites } = run.record();
  return rule === 'canary' && cites ? new Run(run.projectDir, cites) : run;
}

/** The options for a canary on the experiment's approved candidate. */
export function asCanary(runOptions: RunOptions): RunOptions {
  const { name } = runOptions.loaded;
  const study = approvingStudy(runOptions.projectDir, name);
  if (study) return { ...runOptions, rule: 'canary', buildsOn: study.id };
  throw new InputError({
    problem: `A canary checks a candidate that a study approved, and ${name} has no such verdict here.`,
    remedy: `\`calibrate history\` shows the runs so far; \`calibrate run ${name}\` starts one.`,
  });
}

/** The options to add pairs to the experiment's last study. Its rule says whether that study can go on. */
export function asExtension(runOptions: RunOptions): RunOptions {
  const { name, experiment } = runOptions.loaded;
  const last = listRuns(runOptions.projectDir).findLast(
    ({ run, record }) =>
      record.experiment === name &&
      record.rule === experiment.rule &&
      record.rehearsal === runOptions.rehearsal &&
      run.status().state === 'finished',
  );
  if (last && experiment.rule === 'study') return { ...runOptions, buildsOn: last.run.id };
  throw new InputError({
    problem: `${name} has no finished study here to extend.`,
    remedy: `\`calibrate run ${name}\` starts a run, or resumes an unfinished one.`,
  });
}

/** Throws for an approval that says too little of the user's work, or that is dearer. Earlier terms allowed both. */
export function requireApplicable({ plan, trials, verdict }: Results, minTasks: number | undefined): void {
  const file = join(FIXTURES_DIR, 'experiments', 'study.yaml');
  const builtIn = parseExperiment(readUserText(file), file).tasks;
  if (isDeepStrictEqual(plan.tasks.map(({ name }) => name).sort(), builtIn.sort())) {
    throw new ExplainedError({
      problem: `Study ${plan.run_id} ran on the built-in tasks, which are nobody's work, so it is never applied.`,
      remedy: 'In your repository, run `calibrate init`, `calibrate tasks mine` and `calibrate run mine`.',
    });
  }
  requireEnoughTasks(plan, minTasks);
  const terms = StudyTerms.parse(plan.terms);
  const tests = testsOf(replay(terms, plan.baseline.name, observationsOf(terms, trials)));
  const tally = tests.find(({ candidate }) => candidate === verdict.approved)?.tally;
  if (!tally || (tally.candidate_cost <= tally.baseline_cost && solvesForNoMore(tally))) return;
  throw new ExplainedError({
    problem: `In study ${plan.run_id}, ${verdict.approved} cost more than ${plan.baseline.name}, in total or for each task solved.`,
    remedy: `Keep ${plan.baseline.name}, or test it again with \`calibrate run ${plan.experiment}\`.`,
  });
}
