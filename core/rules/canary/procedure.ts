import * as z from 'zod';
import { seededRandom } from '../../random.ts';
import type { TrialResult } from '../../run/trial.ts';
import type { Procedure } from '../rule.ts';
import { formatEvidence } from '../study/wording.ts';

export const CanaryTerms = z.object({
  /** The study whose verdict is watched, and the candidate that it approved. */
  study_run_id: z.string(),
  candidate: z.string(),
  tasks_per_check: z.number().int().positive(),
  /** The loss rates that the statistic tells apart. */
  usual_loss_rate: z.number().positive(),
  alarming_loss_rate: z.number().lt(1),
  alarm_at: z.number().positive(),
  /** The study's client, if this one is newer. */
  upgraded_from: z.string().optional(),
  /** The statistic as the checks after earlier upgrades left it. */
  carried: z.number().positive(),
});
export type CanaryTerms = z.infer<typeof CanaryTerms>;

export const ALARM_AT = 50;

/** One task of a check. A loss is a failure of the candidate where the baseline passes. */
export interface Check {
  task: string;
  candidatePassed: boolean;
  lost: boolean;
  statistic: number;
}

/** A CUSUM of likelihood ratios. While losses are no commoner than usual, it takes `alarm_at` tasks on average to get there. */
function nextStatistic(statistic: number, lost: boolean, terms: CanaryTerms): number {
  const { usual_loss_rate: usual, alarming_loss_rate: alarming } = terms;
  return Math.max(1, statistic) * (lost ? alarming / usual : (1 - alarming) / (1 - usual));
}

/** The tasks that these trials settled. The baseline runs only after a failure. */
export function checksOf(terms: CanaryTerms, trials: TrialResult[]): Check[] {
  let statistic = terms.carried;
  return trials
    .filter(({ arm, passed }) => arm !== terms.candidate || passed)
    .map(({ task, arm, passed }) => {
      const candidatePassed = arm === terms.candidate;
      const lost = !candidatePassed && passed;
      statistic = nextStatistic(statistic, lost, terms);
      return { task, candidatePassed, lost, statistic };
    });
}

interface CanaryState {
  tasksDone: number;
  statistic: number;
  /** Whether the candidate has failed the task at hand, so that the baseline must try it. */
  hasFailed: boolean;
}

export const isOver = (terms: CanaryTerms, tasksDone: number, statistic: number) =>
  statistic >= terms.alarm_at || tasksDone >= terms.tasks_per_check;

/** Each trial depends on the one before, so only one is ever due. */
export const canaryProcedure: Procedure<CanaryTerms, CanaryState> = {
  publicTerms: CanaryTerms,
  taskOf: ({ tasks, seed, terms }, pair) =>
    pair <= terms.tasks_per_check
      ? tasks[seededRandom(seed, 'canary', pair).below(tasks.length)]?.name
      : undefined,
  start: ({ terms }) => ({ tasksDone: 0, statistic: terms.carried, hasFailed: false }),
  pairsDue: ({ terms, baseline }, { tasksDone, statistic, hasFailed }) =>
    isOver(terms, tasksDone, statistic)
      ? []
      : [{ number: tasksDone + 1, arms: [hasFailed ? baseline.name : terms.candidate] }],
  fold({ terms }, state, trials) {
    const [check] = checksOf({ ...terms, carried: state.statistic }, trials);
    if (!check) return { ...state, hasFailed: true };
    return { tasksDone: state.tasksDone + 1, statistic: check.statistic, hasFailed: false };
  },
  progress: ({ terms }, { tasksDone, statistic }) => ({
    text: `canary, task ${tasksDone + 1} of ${terms.tasks_per_check}: statistic ${formatEvidence(statistic)}, alarm at ${terms.alarm_at}`,
    pairsLeft: terms.tasks_per_check - tasksDone,
  }),
};
