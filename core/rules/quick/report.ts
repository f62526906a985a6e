import type { Results } from '../../evidence/results.ts';
import { agentOf, DEFAULT_AGENT } from '../../experiment/agents.ts';
import type { Block } from '../../report/document.ts';
import { costsAre } from '../../report/money.ts';
import type { TrialResult } from '../../run/trial.ts';
import { dollars } from '../../text.ts';
import { deltas, RECORDED_VALUES } from './judge.ts';

export function quickLead({ plan, trials, verdict }: Results): Block[] {
  const [first, second] = trials;
  if (!first || !second) return [];
  const both = (show: (trial: TrialResult) => string) =>
    trials.map((trial) => ({ value: show(trial), of: `with ${trial.arm}` }));
  const tiles = [
    {
      label: 'The repair',
      values: both(({ passed }) => (passed ? 'passed' : 'failed')),
      note: 'One pair is a smoke test, and gives no pass rate.',
    },
    {
      label: 'Cost',
      values: both(({ cost_estimate_usd: cost }) => (cost === null ? 'unknown' : dollars(cost))),
      note: `It is ${costsAre(plan)}.`,
    },
  ];
  const savedNothing: Block = {
    callout: `${second.arm} met the rule but saved nothing in this pair: its estimated cost was no lower than that of ${first.arm}.`,
    tone: 'warning',
  };
  const savedUsd = deltas(first, second).client_estimated_usd_saved_high_minus_medium;
  return [...(verdict.approved && (savedUsd ?? 0) <= 0 ? [savedNothing] : []), { tiles }];
}

export function quickReport({ plan, trials, verdict }: Results): Block[] {
  const show = (value: number | boolean | null, format: (value: number) => string = String) =>
    typeof value === 'number' ? format(value) : String(value ?? 'not reported');
  const row = (key: (typeof RECORDED_VALUES)[number]) => [
    { code: key },
    ...trials.map((trial) => show(trial[key], key === 'cost_estimate_usd' ? dollars : String)),
  ];
  const [baseline, candidate] = [plan.baseline.name, plan.candidates[0].name];
  const calls = trials.map(({ arm, model_calls }) => `${arm} ${model_calls}`).join(', ');
  const values: Block[] = [
    { heading: 'Ten recorded values' },
    { table: { header: ['Value', ...trials.map(({ arm }) => arm)], rows: RECORDED_VALUES.map(row) } },
    {
      paragraph: [
        `${agentOf(plan.baseline) === DEFAULT_AGENT ? 'Turns count tool results. ' : ''}Round trips (`,
        { code: 'model_calls' },
        `): ${calls || 'none'}. Cost is ${costsAre(plan)}.`,
      ],
    },
    { heading: 'Observed deltas' },
  ];
  const [first, second] = trials;
  if (!first || !second) return [...values, { paragraph: 'None: the pair is incomplete.' }];

  const saved = deltas(first, second);
  const savedUsd = saved.client_estimated_usd_saved_high_minus_medium;
  return [
    ...values,
    {
      list: [
        `Tokens saved by ${candidate}: ${show(saved.tokens_saved_high_minus_medium)}`,
        `Estimated cost saved: ${show(savedUsd, dollars)}`,
        `Minutes saved: ${show(saved.wall_clock_minutes_saved_high_minus_medium)}`,
        `Extra turns: ${show(saved.medium_turn_delta)}`,
      ],
    },
    {
      paragraph: `One pair speaks only for this repair. ${baseline} ran first, so ${candidate} may have read the cache that ${baseline} paid for.`,
    },
    {
      paragraph: [
        { strong: 'Next step:' },
        verdict.approved
          ? ' before you change your default, run '
          : ` stay on ${baseline}. One pair often rejects an equal setting, so to be sure run `,
        {
          code: plan.baseline.agent
            ? `calibrate start --agent ${plan.baseline.agent}`
            : 'calibrate run study',
        },
        '.',
      ],
    },
  ];
}
