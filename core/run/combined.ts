import * as z from 'zod';
import { Name, RunId } from '../names.ts';
import type { Report } from '../report/document.ts';
import { REHEARSAL_NOTICE } from '../report/run-report.ts';
import { dollars } from '../text.ts';
import { HOW_TO_RUN, MachineAnswer } from './machines.ts';
import { ExperimentRef } from './run.ts';
import { useDecision } from './verdict.ts';

/** `question.json`: one experiment put to several machines. */
export const Question = z.object({
  format: z.literal(1),
  run_id: RunId,
  ref: ExperimentRef,
  machines: z.array(Name).min(1),
  rehearsal: z.boolean(),
  ...HOW_TO_RUN,
  created_at: z.iso.datetime(),
  candidates: z.array(z.string()),
  /** The decision unless every machine supports another. */
  fallback: z.string(),
});
export type Question = z.infer<typeof Question>;

/** `combined.json`. The evidence stays on each machine, under that machine's own run id. */
export const Combined = z.object({
  format: z.literal(1),
  question: Question,
  finished_at: z.iso.datetime(),
  answers: z.record(z.string(), MachineAnswer),
});
export type Combined = z.infer<typeof Combined>;

export function decisionOf(answer: MachineAnswer): string {
  return answer.state === 'finished' ? answer.summary.decision : answer.state.toUpperCase();
}

function reasonsOf(answer: MachineAnswer): string[] {
  return answer.state === 'finished' ? answer.summary.reasons : answer.reasons;
}

/** Switches only if every machine asked does, and only as far as the most cautious of them. */
export function combine({ question, answers }: Combined) {
  const all = question.machines.map((name) => ({
    name,
    answer: answers[name] ?? { state: 'unverified' as const, reasons: [] },
  }));
  const summaries = all.flatMap(({ answer }) => (answer.state === 'finished' ? [answer.summary] : []));
  // A shared study has its verdict without a member that is away.
  const valid =
    summaries.length >= (question.shared ? 1 : all.length) && summaries.every((summary) => summary.valid);
  const [agreed, ...others] = new Set(summaries.map(({ decision }) => decision));
  const furthest =
    question.candidates[
      Math.min(...summaries.map(({ approved }) => question.candidates.indexOf(approved ?? '')))
    ];
  const decision = others.length === 0 ? agreed : furthest && useDecision(furthest);
  const machines = all.map(({ name, answer }) => {
    const { details = {}, ...summary } = answer.state === 'finished' ? answer.summary : { valid: false };
    return [
      name,
      {
        ...details,
        ...summary,
        state: answer.state,
        decision: decisionOf(answer),
        reasons: reasonsOf(answer),
      },
    ] as const;
  });
  return {
    run_id: question.run_id,
    experiment: question.ref.experiment,
    rehearsal: question.rehearsal,
    decision: (valid && decision) || question.fallback,
    valid,
    reasons: all.map(({ name, answer }) =>
      [`${name}: ${decisionOf(answer)}.`, ...reasonsOf(answer)].join(' '),
    ),
    pairs: summaries.reduce(
      (total, { pairs }) => (question.shared ? Math.max(total, pairs) : total + pairs),
      0,
    ),
    cost_estimate_usd: summaries.reduce((total, { cost_estimate_usd }) => total + cost_estimate_usd, 0),
    machines: Object.fromEntries(machines),
  };
}

export function combinedReport(combined: Combined): Report {
  const { question, answers } = combined;
  const { decision, valid, reasons, rehearsal } = combine(combined);
  const rows = Object.entries(answers).map(([name, answer]) => {
    const summary = answer.state === 'finished' ? answer.summary : undefined;
    const measured = summary && [
      summary.client_version,
      String(summary.pairs),
      dollars(summary.cost_estimate_usd),
      summary.run_id,
    ];
    return [name, decisionOf(answer), ...(measured ?? ['-', '-', '-', '-'])];
  });
  return {
    title: `${rehearsal ? 'REHEARSAL: ' : ''}${question.ref.experiment} on ${question.machines.join(', ')}`,
    blocks: [
      ...(rehearsal ? [{ callout: REHEARSAL_NOTICE, tone: 'warning' as const }] : []),
      valid
        ? {
            callout: {
              strong: `${question.shared ? 'The machines shared one study' : 'Every machine gave a verdict'}, and together they give ${decision}.`,
            },
            tone: decision.startsWith('USE_') ? 'good' : 'neutral',
          }
        : {
            callout: {
              strong:
                'Not every machine gave valid evidence, so nothing changes. This is no finding about a candidate.',
            },
            tone: 'warning',
          },
      { heading: 'Machines' },
      { table: { header: ['Machine', 'Decision', 'Client', 'Pairs', 'Estimated spend', 'Run'], rows } },
      {
        paragraph: [
          'Each machine keeps its own attestation and evidence. Read them there with ',
          { code: 'calibrate report RUN' },
          '.',
        ],
      },
      { heading: 'Why the verdict fell as it did' },
      { list: reasons },
      { paragraph: `Decision: ${decision}${rehearsal ? ' (REHEARSAL)' : ''}` },
    ],
  };
}
