import * as z from 'zod';
import { seededRandom } from '../../random.ts';
import { plural } from '../../text.ts';
import { numberedTrial } from '../numbered-trial.ts';
import { keepDecision, useDecision, type Verdict } from '../../verdict.ts';
import type { Rule, Step } from '../rule.ts';
import { formatEvidence } from '../study/wording.ts';
import { register } from './register.ts';
import { describe, report } from './report.ts';
import { checksOf } from './statistic.ts';
import { CanaryTerms, type CanaryPlan } from './terms.ts';

const CanaryState = z.object({
  trials_done: z.number(),
  tasks_done: z.number(),
  losses: z.number(),
  statistic: z.number(),
});
type CanaryState = z.infer<typeof CanaryState>;

/** A few trials after a client upgrade, in place of a new study. docs/method.md has the statistics. */
export const canary: Rule<unknown, CanaryTerms, CanaryState> = {
  options: z.object({}),
  terms: CanaryTerms,
  state: CanaryState,
  register,
  describe,
  report,
  forecast: ({ terms }) => ({ expectedTrials: terms.tasks_per_check, maxTrials: 2 * terms.tasks_per_check }),

  start: (plan) =>
    ask(
      plan,
      { trials_done: 0, tasks_done: 0, losses: 0, statistic: plan.terms.carried },
      plan.terms.candidate,
    ),

  advance(plan, before, results) {
    const { terms } = plan;
    const trials_done = before.trials_done + results.length;
    const [check] = checksOf({ ...terms, carried: before.statistic }, results);
    if (!check) return ask(plan, { ...before, trials_done }, plan.baseline.name);
    const state = {
      trials_done,
      tasks_done: before.tasks_done + 1,
      losses: before.losses + Number(check.lost),
      statistic: check.statistic,
    };
    const isOver = state.statistic >= terms.alarm_at || state.tasks_done >= terms.tasks_per_check;
    return isOver ? { verdict: verdictOf(plan, state) } : ask(plan, state, terms.candidate);
  },
};

function ask({ tasks, seed, terms }: CanaryPlan, state: CanaryState, arm: string): Step<CanaryState> {
  const pair = state.tasks_done + 1;
  const task = tasks[seededRandom(seed, 'canary', pair).below(tasks.length)];
  if (!task) throw new RangeError('A canary has at least one task.');
  return {
    trials: [numberedTrial(state.trials_done + 1, { pair, arm, task: task.name })],
    state,
    progress: `canary, task ${pair} of ${terms.tasks_per_check}: statistic ${formatEvidence(state.statistic)}, alarm at ${terms.alarm_at}`,
  };
}

function verdictOf({ terms, baseline, experiment }: CanaryPlan, state: CanaryState): Verdict {
  const { candidate, study_run_id } = terms;
  const alarm = state.statistic >= terms.alarm_at;
  return {
    decision: alarm ? keepDecision(baseline.name) : useDecision(candidate),
    valid: true,
    approved: alarm ? null : candidate,
    summary: alarm
      ? `The verdict for ${candidate} is revoked: it now fails too many tasks that ${baseline.name} passes.`
      : `The verdict for ${candidate} stands: the canary raised no alarm.`,
    reasons: [
      `${candidate} lost ${state.losses} of ${plural(state.tasks_done, 'task')} to ${baseline.name}.`,
      `The alarm statistic went from ${formatEvidence(terms.carried)} to ${formatEvidence(state.statistic)}; the alarm is at ${terms.alarm_at}.`,
      ...(alarm ? [`A new study is due: \`calibrate run ${experiment}\`.`] : []),
    ],
    pairs: state.tasks_done,
    details: { alarm, statistic: state.statistic, study_run_id },
  };
}
