import type { Results } from '../../../evidence/results.ts';
import type { Block } from '../../../report/document.ts';
import type { TrialResult } from '../../../run/trial.ts';
import { dollars, plural } from '../../../text.ts';
import type { TrialOutput } from '../../rule.ts';
import { subjectOf } from '../../suite.ts';
import { gather } from '../evidence.ts';
import { readEvidence } from '../readings.ts';
import { warningsOf } from '../register.ts';
import { finishedPairs, type FinishedPair } from '../schedule.ts';
import { momentsOf } from '../statistics.ts';
import type { StylePlan, Terms } from '../terms.ts';
import { countersSection, driftSection, guardSection } from './counters.ts';
import { repliesSection } from './replies.ts';

export function report({ plan, trials, verdict }: Results<Terms>, trialOutput: TrialOutput): Block[] {
  const pairs = finishedPairs(plan, trials);
  if (pairs.length === 0) return [{ paragraph: 'No pair of replies was finished, so nothing was counted.' }];
  const evidence = gather(plan, trials);
  const { counters: findings, drift } = readEvidence(plan.terms, evidence, verdict.valid);
  return [
    ...warningsOf(plan, evidence, findings).map((callout): Block => ({ callout, tone: 'warning' })),
    ...countersSection(plan, findings),
    ...tasksSection(plan, pairs),
    ...costSection(plan, pairs),
    ...guardSection(plan, findings),
    ...driftSection(plan, drift, pairs),
    ...repliesSection(plan, pairs, trialOutput),
  ];
}

const ROLES = ['baseline', 'candidate'] as const;

function tasksSection(plan: StylePlan, pairs: FinishedPair[]): Block[] {
  const tasks = pairs.filter(({ kind }) => kind === 'task');
  const heading = { heading: 'Pass rate on tasks' };
  if (tasks.length === 0) {
    return [heading, { paragraph: 'No task was run, so nothing here says whether the answers are right.' }];
  }
  const rates = ROLES.map((role) => `${tasks.filter((pair) => pair[role].passed).length} of ${tasks.length}`);
  const outcome = ({ passed, reason }: TrialResult) => (passed ? 'passed' : `failed. ${reason ?? ''}`);
  return [
    heading,
    { paragraph: 'A shorter answer may be a wrong one. One try at each task shows only a gross loss.' },
    {
      table: {
        header: ['Task', plan.baseline.name, plan.candidates[0].name],
        rows: [
          ...tasks.map(({ task, baseline, candidate }) => [
            subjectOf(plan.tasks, task),
            outcome(baseline),
            outcome(candidate),
          ]),
          ['Passed', ...rates].map((strong) => ({ strong })),
        ],
      },
    },
  ];
}

function costSection(plan: StylePlan, pairs: FinishedPair[]): Block[] {
  const prompts = pairs.filter(({ kind }) => kind === 'prompt');
  const arms = [plan.baseline, plan.candidates[0]];
  const means = (key: 'total_tokens' | 'cost_estimate_usd', show: (mean: number) => string) =>
    ROLES.map((role) => {
      const { n, mean } = momentsOf(prompts.flatMap((pair) => pair[role][key] ?? []));
      return n > 0 ? show(mean) : 'not reported';
    });
  const whole = (count: number) => Math.round(count).toLocaleString('en-US');
  return [
    { heading: 'Cost' },
    {
      paragraph: `Means over ${plural(prompts.length, 'prompt')}, failed replies included. A CLAUDE.md is sent with every model call.`,
    },
    {
      table: {
        header: ['Measure', ...arms.map(({ name }) => name)],
        rows: [
          ['Characters of CLAUDE.md', ...arms.map(({ claude_md }) => whole(claude_md?.text.length ?? 0))],
          ['Tokens a prompt', ...means('total_tokens', whole)],
          ["The client's cost estimate", ...means('cost_estimate_usd', dollars)],
        ],
      },
    },
  ];
}
