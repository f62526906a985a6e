import { hashValue } from '../../hash.ts';
import type { Arm, Plan } from '../../plan.ts';
import type { PastRun } from '../rule.ts';
import { StudyTerms } from './terms.ts';

type Draft = Omit<Plan, 'terms'>;

const FIRST_THRESHOLD = 20;

/** 20, 40, 120, 240…: the chances of a false switch in all attempts at one question sum to at most 10%. */
export function thresholdAfter(earlierAttempts: number): number {
  return FIRST_THRESHOLD * Math.max(1, earlierAttempts * (earlierAttempts + 1));
}

/** What an arm gives the model. Its name, its file's path and the spacing of its text are no part of that. */
export function substanceOf({ model, effort, claude_md, settings }: Arm): string {
  const text = claude_md?.text.replace(/\s+/g, ' ').trim() ?? '';
  return hashValue({ model, effort, text, settings: settings ?? {} });
}

/** The ids of the earlier studies that put this candidate against this baseline, finished or not. */
export function earlierAttempts(draft: Draft, candidate: Arm, pastRuns: PastRun[]): string[] {
  return pastRuns
    .filter(({ plan, spent }) => spent && plan.rule === 'study' && plan.run_id !== draft.run_id)
    .filter(({ plan }) => extendedRunId(plan) === undefined)
    .filter(
      ({ plan }) => substanceOf(plan.baseline) === substanceOf(draft.baseline) && sameSuite(plan, draft),
    )
    .filter((run) =>
      candidatesTried(run, pastRuns).some((arm) => substanceOf(arm) === substanceOf(candidate)),
    )
    .map(({ plan }) => plan.run_id);
}

export function extendedRunId(plan: Plan): string | undefined {
  return StudyTerms.safeParse(plan.terms).data?.extends?.run_id;
}

/** A candidate is let off only where the results show that the study never reached it. */
function candidatesTried({ plan, results }: PastRun, pastRuns: PastRun[]): Arm[] {
  if (!results || pastRuns.some((run) => extendedRunId(run.plan) === plan.run_id)) return plan.candidates;
  const tried = new Set(results.trials.map(({ arm }) => arm));
  const untried = plan.candidates.findIndex(({ name }) => !tried.has(name));
  if (untried < 0) return plan.candidates;
  // An attempt that never came to count may have been the next candidate's.
  return plan.candidates.slice(0, Math.max(1, untried + Number(results.unfinished.length > 0)));
}

/** Adding, removing or editing a task or two does not make a new question. */
function sameSuite(one: Draft, other: Draft): boolean {
  const hashes = new Set(one.tasks.map(({ hash }) => hash));
  const shared = other.tasks.filter(({ hash }) => hashes.has(hash)).length;
  return 2 * shared > Math.max(one.tasks.length, other.tasks.length);
}

/** In words, what keeps trials run under `draft` from being comparable with those of `study`. */
export function differences(study: Draft, draft: Draft): string[] {
  const facets: Record<string, (plan: Draft) => unknown> = {
    'the arms': ({ baseline, candidates }) =>
      [baseline, ...candidates].map((arm) => [arm.name, substanceOf(arm)]),
    'the tasks': ({ tasks }) => tasks.map(({ name, hash }) => [name, hash]),
    'the limits of a trial': ({ limits }) => [
      limits.max_turns,
      limits.timeout_seconds,
      limits.max_trial_cost_usd,
    ],
  };
  return Object.entries(facets)
    .filter(([, facet]) => hashValue(facet(study)) !== hashValue(facet(draft)))
    .map(([name]) => name);
}
