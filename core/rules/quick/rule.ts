import * as z from 'zod';
import { InputError } from '../../errors.ts';
import { CONTROL } from '../../evidence/controls.ts';
import type { Results } from '../../evidence/results.ts';
import { armsOf, type Plan } from '../../experiment/plan.ts';
import { keepDecision, useDecision } from '../../run/verdict.ts';
import { plural } from '../../text.ts';
import type { Rule } from '../rule.ts';
import { deltas, objections } from './judge.ts';
import { quickLead, quickReport } from './report.ts';

const Terms = z.object({ task: z.string(), criterion: z.string() });
export type QuickTerms = z.infer<typeof Terms>;

const names = ({ baseline, candidates }: Pick<Plan, 'baseline' | 'candidates'>) =>
  [baseline.name, candidates[0].name] as const;

/** One pair: switch if both arms pass and the candidate takes at most one turn more. */
export const quick: Rule<unknown, QuickTerms, null> = {
  options: z.object({}),
  terms: Terms,
  state: z.null(),
  smokeTest: true,

  register({ draft }) {
    const { tasks, candidates } = draft;
    const [task] = tasks;
    if (task && tasks.length === 1 && candidates.length === 1) {
      return { task: task.name, criterion: `${candidates[0].name} passes within one extra turn` };
    }
    throw new InputError({
      problem: `The quick rule runs one pair, but ${draft.experiment} has ${plural(tasks.length, 'task')} and ${plural(candidates.length, 'candidate')}.`,
      remedy: 'Name one of each, or use `rule: study`.',
    });
  },

  describe(plan) {
    const [baseline, candidate] = names(plan);
    return [
      { paragraph: `One pair, ${baseline} first. ${useDecision(candidate)} only if all of these hold:` },
      {
        list: [
          'Both arms pass.',
          `${candidate} takes at most one turn more than ${baseline}.`,
          'All ten values are recorded.',
          'Every control holds.',
        ],
      },
      { paragraph: `Anything else is ${keepDecision(baseline)}.` },
    ];
  },

  forecast: () => ({ expectedTrials: 2, maxTrials: 2 }),

  start(plan) {
    const [baseline, candidate] = names(plan);
    const { task } = plan.terms;
    const trials = [
      { number: 1, label: `default_${baseline}`, pair: 1, arm: baseline, task },
      { number: 2, label: `lower_${candidate}`, pair: 1, arm: candidate, task },
    ];
    return { trials, state: null, progress: `One pair on ${task}` };
  },

  advance(plan, _state, [first, second]) {
    if (!first || !second) throw new Error('The quick rule needs both trials.');
    const [baseline, candidate] = names(plan);
    const { findings, gaps } = objections(first, second);
    const reasons = [...findings, ...gaps];
    const approved = reasons.length === 0;
    return {
      verdict: {
        decision: approved ? useDecision(candidate) : keepDecision(baseline),
        valid: gaps.length === 0,
        approved: approved ? candidate : null,
        summary: approved
          ? `On this one repair, ${candidate} did as well as ${baseline}.`
          : `On this one repair, nothing shows that ${candidate} can replace ${baseline}.`,
        reasons: approved
          ? [
              `Both arms passed, and ${candidate} took ${plural(second.turns ?? 0, 'turn')} against ${first.turns} for ${baseline}.`,
            ]
          : reasons,
        pairs: 1,
        details: {},
      },
    };
  },

  publish: scriptKeys,
  lead: quickLead,
  report: quickReport,
};

/** A quick run under the keys and file names of `benchmark.py`, whose users have tools that read them. */
function scriptKeys({ plan, pre_run, controls, trials }: Results<{ criterion: string }>) {
  const holds = (name: string) => controls.some((control) => control.name === name && control.holds);
  const runs = trials.map(({ label, arm, set_aside: _, measures: __, ...values }) => {
    const effort = armsOf(plan).find(({ name }) => name === arm)?.effort ?? null;
    return {
      label,
      arm,
      effort,
      ...values,
      pass_fail_source: 'the visible and hidden tests, run by the grader',
    };
  });
  const [baseline, candidate] = trials;
  return {
    keys: {
      model: plan.baseline.model,
      criterion: plan.terms.criterion,
      pre_artifacts: pre_run.pre_artifacts,
      pre_artifacts_unchanged: holds(CONTROL.unchanged),
      workspace_hashes: Object.fromEntries(
        trials.map(({ label, workspace_hash }) => [label, workspace_hash]),
      ),
      identical_starting_workspaces: holds(CONTROL.identicalStarts),
      fresh_sessions: holds(CONTROL.freshSessions),
      script_graded: holds(CONTROL.scriptGraded),
      runs: Object.fromEntries(runs.map((run) => [run.label, run])),
      observed_deltas: baseline && candidate ? deltas(baseline, candidate) : null,
    },
    files: Object.fromEntries(runs.map((run) => [`${run.label}.json`, { format: 1, ...run }])),
  };
}
