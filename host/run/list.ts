import { basename } from 'node:path';
import { InputError } from '../../core/errors.ts';
import type { PastRun } from '../../core/rules/rule.ts';
import { uncountedAttempt } from '../../core/rules/study/question.ts';
import { StudyTerms } from '../../core/rules/study/terms.ts';
import type { RunRecord } from '../../core/run/run.ts';
import { readOrWarn } from '../system/files.ts';
import { listRunIds } from '../system/results.ts';
import { visibleProjects } from './projects.ts';
import { Run } from './run.ts';
import { isRecorded, recordedPlans, recordOf, recordRun } from './store.ts';

export interface ListedRun {
  run: Run;
  record: RunRecord;
}

/** A project's runs, oldest first. */
export function listRuns(projectDir: string): ListedRun[] {
  return listRunIds(projectDir)
    .map((id) => new Run(projectDir, id))
    .filter((run) => run.exists())
    .flatMap((run) => readOrWarn(() => ({ run, record: run.record() })) ?? [])
    .filter(({ run, record }) => run.id === record.run_id) // A copied folder is not another run.
    .sort((a, b) => a.record.created_at.localeCompare(b.record.created_at));
}

/** A run by its id, a unique part of it, or its folder. By default the newest real run, else the newest rehearsal. */
export function findRun(projectDir: string, asked?: string): Run {
  const runs = listRuns(projectDir);
  const matches =
    asked === undefined
      ? [runs.findLast(({ record }) => !record.rehearsal) ?? runs.at(-1)].filter(
          (match) => match !== undefined,
        )
      : runs.filter(({ run }) => run.id.includes(basename(asked).toLowerCase()));
  const [match] = matches;
  if (match && matches.length === 1) return match.run;
  if (runs.length === 0)
    throw new InputError({
      problem: `There is no run in ${projectDir}.`,
      remedy: 'Start one with `calibrate run --rehearse`.',
    });
  throw new InputError({
    problem: `"${asked}" names ${matches.length === 0 ? 'no run' : 'more than one run'} here.`,
    remedy: 'Take an id from `calibrate history`.',
  });
}

export function unfinishedRun(projectDir: string, experiment: string, rehearsal: boolean): Run | undefined {
  return listRuns(projectDir).findLast(
    ({ run, record }) =>
      record.experiment === experiment && record.rehearsal === rehearsal && run.isUnfinished(),
  )?.run;
}

/** An experiment's real runs that ended on valid evidence, oldest first. */
export function validRuns(projectDir: string, experiment: string): ListedRun[] {
  return listRuns(projectDir).filter(
    ({ run, record }) =>
      record.experiment === experiment &&
      !record.rehearsal &&
      record.origin !== 'script' &&
      run.status().summary?.valid,
  );
}

/** This user's real runs that got as far as a plan, in every project and deleted ones too, oldest first. */
export function pastRuns(projectDir: string): (PastRun & { stored: ReturnType<typeof recordOf> })[] {
  const present = [...new Set([...visibleProjects(), projectDir])]
    .flatMap((dir) => listRuns(dir))
    .filter(({ record }) => !record.rehearsal && record.origin !== 'script')
    .flatMap(({ run }) => {
      const plan = readOrWarn(() => run.plan());
      const spent = run.hasAttempts() || isRecorded(run.id);
      if (plan && spent) recordRun(run);
      return plan ? [{ plan, spent, verdict: readOrWarn(() => run.results())?.verdict ?? null }] : [];
    });
  const recorded = recordedPlans().map((plan) => ({ plan, spent: true, verdict: null }));
  const distinct = new Map([...recorded, ...present].map((past) => [past.plan.run_id, past]));
  return [...distinct]
    .map(([id, past]) => {
      const stored = recordOf(id);
      return { ...past, trials: stored.trials, stored };
    })
    .sort((a, b) => a.plan.registered_at.localeCompare(b.plan.registered_at));
}

/** The study, if any, that began on this one's question between its registration and its first trial. */
export function rivalStudy(run: Run): string | undefined {
  const plan = run.hasAttempts() ? undefined : run.plan();
  if (plan?.rule !== 'study' || plan.rehearsal) return undefined;
  const others = pastRuns(run.projectDir).filter((past) => past.plan.run_id !== run.id);
  return uncountedAttempt({ ...plan, terms: StudyTerms.parse(plan.terms) }, others);
}
