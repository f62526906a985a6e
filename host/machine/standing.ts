import { existsSync } from 'node:fs';
import { InputError } from '../../core/errors.ts';
import { isRevoked } from '../../core/rules/canary/statistic.ts';
import { findRule, ruleNamed } from '../../core/rules/index.ts';
import type { Rule } from '../../core/rules/rule.ts';
import type { RunSummary } from '../../core/run/run.ts';
import { keepDecision } from '../../core/run/verdict.ts';
import { listRuns, pastRuns, validRuns } from '../run/list.ts';
import type { RunOptions } from '../run/open.ts';
import { Run } from '../run/run.ts';

/** The run with the latest valid verdict. A smoke test or a ladder never displaces another rule's. */
export function standingRun(projectDir: string, experiment: string): Run | undefined {
  const runs = validRuns(projectDir, experiment);
  const displaces = ({ smokeTest, describesOnly }: Rule) => !smokeTest && !describesOnly;
  return (runs.findLast(({ record }) => displaces(ruleNamed(record.rule))) ?? runs.at(-1))?.run;
}

/** What a standing run's verdict comes to, given the later runs that were cancelled or whose folders are gone. */
export function standingVerdict(run: Run): RunSummary | undefined {
  const { summary, at } = run.status();
  const plan = run.plan();
  if (!summary?.approved || !plan || ruleNamed(plan.rule).smokeTest) return summary ?? undefined;

  const past = pastRuns(run.projectDir);
  const later = past
    .filter(
      (other) => other.plan.experiment === plan.experiment && findRule(other.plan.rule)?.approval === 'gives',
    )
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
  if (!standing || !ruleNamed(standing.record().rule).approval) return undefined;
  return standingVerdict(standing)?.approved ? studyOf(standing) : undefined;
}

function studyOf(run: Run): Run {
  const { rule, cites } = run.record();
  return ruleNamed(rule).approval === 'checks' && cites ? new Run(run.projectDir, cites) : run;
}

/** The options for a canary on the experiment's approved candidate. */
export function asCanary(runOptions: RunOptions): RunOptions {
  const { name } = runOptions.loaded;
  const study = approvingStudy(runOptions.projectDir, name);
  if (study) return { ...runOptions, rule: 'canary', cites: study.id };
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
  if (last && ruleNamed(experiment.rule).extensible) return { ...runOptions, cites: last.run.id };
  throw new InputError({
    problem: `${name} has no finished study here to extend.`,
    remedy: `\`calibrate run ${name}\` starts a run, or resumes an unfinished one.`,
  });
}
