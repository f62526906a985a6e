import type { Results } from '../../evidence/results.ts';
import { substanceOf, type Arm } from '../../experiment/arm.ts';
import { trialLimits } from '../../experiment/limits.ts';
import { asChosen } from '../../experiment/parts/setup.ts';
import { armsOf, decidingArms, type Plan } from '../../experiment/plan.ts';
import { hashValue } from '../../hash.ts';
import { withoutWhatIsCommon } from '../../setup/changes.ts';
import type { PastRun, Registration } from '../rule.ts';
import { StudyOptions, StudyTerms, type StudyPlan } from './terms.ts';

type Draft = Omit<Plan, 'terms'>;
type Asking = Pick<Registration<unknown>, 'draft' | 'applied'>;

const FIRST_THRESHOLD = 20;

/** 20, 40, 120, 240…: the chances of a false switch in all attempts at one question sum to at most 10%. */
export function thresholdAfter(earlierAttempts: number): number {
  return FIRST_THRESHOLD * Math.max(1, earlierAttempts * (earlierAttempts + 1));
}

/** The ids of the earlier studies that put this candidate against this baseline, finished or not. */
export function earlierAttempts({ draft, applied }: Asking, candidate: Arm, pastRuns: PastRun[]): string[] {
  const isAttempt = (run: PastRun) => {
    const terms = StudyTerms.safeParse(run.plan.terms).data;
    if (!run.spent || !terms || terms.extends || !sameSuite(run.plan, draft)) return false;
    const same = (then: Arm, now: Arm) =>
      substanceOf(asAsked(then), applied && terms.applied) === substanceOf(asAsked(now), applied);
    return (
      same(run.plan.baseline, draft.baseline) &&
      candidatesTried(run, pastRuns).some((arm) => same(arm, candidate))
    );
  };
  return pastRuns.filter(isAttempt).map(({ plan }) => plan.run_id);
}

const asAsked = (arm: Arm): Arm => ({ ...arm, setup: arm.setup && asChosen(arm.setup) });

function extendedRunId(plan: Plan): string | undefined {
  return StudyTerms.safeParse(plan.terms).data?.extends?.run_id;
}

/** The ids of a run and of all those that it extends, which together are one study. */
export function lineageOf(plan: Plan, pastRuns: PastRun[]): string[] {
  const id = extendedRunId(plan);
  if (id === undefined) return [plan.run_id];
  const parent = pastRuns.find((run) => run.plan.run_id === id);
  const others = pastRuns.filter((run) => run !== parent);
  return [plan.run_id, ...(parent ? lineageOf(parent.plan, others) : [id])];
}

/** Going on from one point a second time would be a rerun at the old threshold. */
export function extensionOf(runId: string, pastRuns: PastRun[]): string | undefined {
  return pastRuns.find(({ plan, spent }) => spent && extendedRunId(plan) === runId)?.plan.run_id;
}

/** The id of a run that has spent since this plan was registered, and that its threshold should have allowed for. */
export function uncountedAttempt(plan: StudyPlan, pastRuns: PastRun[]): string | undefined {
  const { applied, tests, extends: extended } = plan.terms;
  if (extended) return extensionOf(extended.run_id, pastRuns);
  return plan.candidates
    .flatMap((candidate, index) =>
      earlierAttempts({ draft: plan, applied }, candidate, pastRuns).filter(
        (id) => !tests[index]?.earlier_runs.includes(id),
      ),
    )
    .at(0);
}

/** In words, what would keep new trials from being comparable with those of `study`. */
export function differences(study: Results, { draft, applied, options }: Registration<unknown>): string[] {
  // A canary carries a verdict over an edit to what both of its arms have.
  const compared = (plan: Draft) =>
    draft.rule === 'canary' ? withoutWhatIsCommon(decidingArms(plan, study.verdict.approved)) : armsOf(plan);
  const facets: Record<string, (plan: Draft) => unknown> = {
    'the arms': (plan) => compared(plan).map((arm) => [arm.name, substanceOf(arm)]),
    'the tasks': ({ tasks }) => tasks.map(({ name, hash }) => [name, hash]),
    'the limits of a trial': ({ limits }) => trialLimits(limits),
  };
  const changed = Object.entries(facets)
    .filter(([, facet]) => hashValue(facet(study.plan)) !== hashValue(facet(draft)))
    .map(([name]) => name);
  const [then, now] = [StudyOptions.parse(study.plan.terms), StudyOptions.parse(options)];
  // A study that also claimed turns still answers an experiment that no longer does.
  if (hashValue(then) !== hashValue({ ...now, turn_margin: now.turn_margin ?? then.turn_margin }))
    changed.push('the margins or the cost measure');
  const remapped = applied && hashValue(applied) !== hashValue(study.preflight.applied);
  return changed.length === 0 && remapped
    ? ['the models or efforts that the client gives the arms']
    : changed;
}

/** A candidate is let off only where the results show that the study never reached it. */
function candidatesTried({ plan, trials, verdict }: PastRun, pastRuns: PastRun[]): Arm[] {
  if (plan.shared || !verdict?.valid || pastRuns.some((run) => extendedRunId(run.plan) === plan.run_id))
    return plan.candidates;
  return plan.candidates.filter(({ name }) => trials.some(({ arm }) => arm === name));
}

/** Adding, removing or editing a task or two does not make a new question. */
function sameSuite(one: Draft, other: Draft): boolean {
  const hashes = new Set(one.tasks.map(({ hash }) => hash));
  const shared = other.tasks.filter(({ hash }) => hashes.has(hash)).length;
  return 2 * shared > Math.max(one.tasks.length, other.tasks.length);
}
