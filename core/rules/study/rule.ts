import * as z from 'zod';
import type { TrialSpec } from '../../run/trial.ts';
import { numberedTrial, type Rule, type Step } from '../rule.ts';
import { describe } from './describe.ts';
import { forecast, progressOf, prospects } from './outlook.ts';
import { overtakenBy } from './question.ts';
import { register } from './register.ts';
import { lead, report } from './report.ts';
import { baselineGoesFirst, taskOfPair } from './schedule.ts';
import { armsDue, observationsOf, observe, record, replay, Sequence } from './sequence.ts';
import { DEFAULTS, StudyOptions, StudyTerms, type StudyPlan } from './terms.ts';
import { verdictOf } from './verdict.ts';

const StudyState = z.object({ trials_done: z.number().int().nonnegative(), sequence: Sequence });
type StudyState = z.infer<typeof StudyState>;

/** Runs pairs until the evidence suffices. docs/method.md has the statistics. */
export const study: Rule<StudyOptions, StudyTerms, StudyState> = {
  options: StudyOptions,
  terms: StudyTerms,
  state: StudyState,
  approval: 'gives',
  usesKeptTrials: true,
  comparesDollars: ({ cost_measure }) => cost_measure === 'dollars',
  extensible: true,
  defaults: DEFAULTS,
  register,
  overtakenBy,
  describe,
  forecast,
  prospects,
  lead,
  report,
  outcomes: (plan, trials) =>
    observationsOf(plan.terms, trials).map((seen) => ({ ...seen, task: taskOfPair(plan, seen.pair) })),

  start(plan) {
    const sequence = replay(plan.terms, plan.baseline.name, plan.terms.extends?.observations ?? []);
    return stepFrom(plan, { trials_done: 0, sequence });
  },

  advance(plan, state, results) {
    const sequence = results.reduce(
      (soFar, trial) => record(soFar, observe(trial, plan.terms), plan.baseline.name, plan.terms),
      state.sequence,
    );
    return stepFrom(plan, { trials_done: state.trials_done + results.length, sequence });
  },

  ahead(plan, { trials_done, sequence }, count) {
    const { candidate, tally, ending } = sequence.current;
    const done = trials_done + armsDue(sequence, plan.baseline.name).length;
    const lastPair = ending ? 0 : plan.terms.max_pairs;
    const trials: TrialSpec[] = [];
    for (let pair = tally.pairs + 2; pair <= lastPair && trials.length < count; pair++) {
      const due = sequence.baseline[pair] ? [candidate] : [plan.baseline.name, candidate];
      trials.push(...trialsOfPair(plan, pair, due, done + trials.length));
    }
    return trials.slice(0, count);
  },
};

function stepFrom(plan: StudyPlan, state: StudyState): Step<StudyState> {
  const { sequence } = state;
  if (sequence.current.ending) return { verdict: verdictOf(plan, sequence) };
  const pair = sequence.current.tally.pairs + 1;
  return {
    trials: trialsOfPair(plan, pair, armsDue(sequence, plan.baseline.name), state.trials_done),
    state,
    progress: progressOf(sequence, plan.terms),
  };
}

/** `due` has the baseline first. */
function trialsOfPair(plan: StudyPlan, pair: number, due: string[], trialsBefore: number): TrialSpec[] {
  const task = taskOfPair(plan, pair);
  const arms = baselineGoesFirst(plan, pair) ? due : due.toReversed();
  return arms.map((arm, index) => numberedTrial(trialsBefore + index + 1, { pair, arm, task }));
}
