import type { Rule, Step } from '../rule.ts';
import { COUNTERS_VERSION } from './counters.ts';
import { describe } from './describe.ts';
import { Evidence, gather, NO_EVIDENCE, pairsSeen } from './evidence.ts';
import { figure } from './figures.ts';
import { measureConversation } from './measure.ts';
import { readEvidence } from './readings.ts';
import { forecast, register } from './register.ts';
import { rehearse } from './rehearsal.ts';
import { report } from './report/report.ts';
import { pairsOf, trialsOf } from './schedule.ts';
import { Options, PROMPTS_FILE, Terms, WORKSPACE, type StylePlan } from './terms.ts';
import { conclude, detailsOf, INCONCLUSIVE, isSpoilt } from './verdict.ts';

/** Two arms answer one set of prompts, and their replies are counted. */
export const style: Rule<Options, Terms, Evidence> = {
  options: Options,
  terms: Terms,
  state: Evidence,
  builtIn: { workspaces: [WORKSPACE], files: [PROMPTS_FILE] },
  fallback: INCONCLUSIVE,
  register,
  describe,
  forecast,
  start: (plan) => nextStep(plan, NO_EVIDENCE),
  advance: (plan, evidence, results) => nextStep(plan, gather(plan, results, evidence)),
  ahead: (plan, evidence, count) =>
    pairsOf(plan)
      .flatMap((pair, index) => (index > pairsSeen(evidence) ? trialsOf(plan, pair, index + 1) : []))
      .slice(0, count),
  cutShort: (plan, evidence) =>
    evidence.prompt.pairs === plan.terms.prompts.length ? conclude(plan, evidence) : undefined,
  unreadDetails(plan, trials) {
    const evidence = gather(plan, trials);
    return detailsOf(evidence, readEvidence(plan.terms, evidence, false));
  },
  measure: (exchanges, { terms }) => measureConversation(exchanges, terms.counters_version),
  measureChanged: ({ terms }) => terms.counters_version !== COUNTERS_VERSION,
  rehearse,
  report,
};

/** The tests hold for one look at a fixed sample, so nothing is read before the last prompt. */
function nextStep(plan: StylePlan, evidence: Evidence): Step<Evidence> {
  const pairs = pairsOf(plan);
  const done = pairsSeen(evidence);
  const pair = pairs[done];
  if (!pair || isSpoilt(plan, evidence)) return { verdict: conclude(plan, evidence) };
  const { baseline, difference } = evidence.counters.words;
  const words = `; words a reply: ${plan.baseline.name} ${figure(baseline.mean)}, ${plan.candidates[0].name} ${figure(baseline.mean + difference.mean)}`;
  return {
    trials: trialsOf(plan, pair, done + 1),
    state: evidence,
    progress: `${done} of ${pairs.length} pairs${baseline.n > 0 ? words : ''}`,
  };
}
