import { plural } from '../../../core/text.ts';
import type { Finding } from './hooks.ts';

/** A Stop hook's JSON output. `reason` goes to the model, and `systemMessage` to the user. */
export interface Answer {
  decision?: 'block';
  reason?: string;
  continue?: false;
  stopReason?: string;
  systemMessage?: string;
}

/** One answer for all gates. It spends a unit of the budget only if it blocks. */
export function answerStop(findings: Finding[], spent: number, budget: number): Answer {
  const those = (outcome: Finding['outcome']) => findings.filter((finding) => finding.outcome === outcome);
  const [objections, halts] = [those('objects'), those('halts')];
  const notices = [
    ...findings.flatMap(({ notice }) => notice || []),
    ...those('broken').map(({ gate, reason }) => `stop-gate: no answer from [${gate}]: ${reason}`),
  ];
  const telling = (answer: Answer, ...lines: string[]): Answer => {
    const systemMessage = [...lines, ...notices].join('\n');
    return systemMessage ? { ...answer, systemMessage } : answer;
  };
  const failures = objections.map(({ gate, reason }) => `failed: [${gate}]: ${reason}`);

  if (halts.length > 0)
    return telling(
      { continue: false, stopReason: halts.map(({ reason }) => reason).join('\n') },
      ...failures,
    );
  if (objections.length === 0) return telling({});
  if (spent >= budget)
    return telling(
      {},
      `stop-gate: the budget of ${plural(budget, 'block')} is spent, so this stop goes through.`,
      ...failures,
    );
  const reason = [
    `stop-gate: block ${spent + 1} of ${budget}.`,
    ...objections.map(({ gate, reason }) => `[${gate}]: ${reason}`),
  ].join('\n\n');
  return telling({ decision: 'block', reason });
}
