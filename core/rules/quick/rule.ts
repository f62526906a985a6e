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
export const quick: Rule<unknown, QuickTerms> = {
  options: z.object({}),
  terms: Terms,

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

  verdict(plan, [first, second]) {
    if (!first || !second) return undefined;
    const [baseline, candidate] = names(plan);
    const { findings, gaps } = objections(first, second);
    const reasons = [...findings, ...gaps];
    const approved = reasons.length === 0;
    return {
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
    };
  },

  lead: quickLead,
  report: quickReport,
};

/** The name that `benchmark.py` gave an arm's trial. */
export const scriptLabel = ({ baseline }: Plan, arm: string) =>
  `${arm === baseline.name ? 'default' : 'lower'}_${arm}`;

/** A quick run under the keys and file names of `benchmark.py`, whose users have tools that read them. */
export function scriptKeys({ plan, pre_run, controls, trials }: Results) {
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
      criterion: Terms.parse(plan.terms).criterion,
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
