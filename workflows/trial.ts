import { condition, defineSignal, setHandler } from '@temporalio/workflow';
import type { DueTrials, Halt, RunRequest } from '../core/run.ts';
import type { Board } from './board.ts';
import { gate } from './gates.ts';

/** Sent when the user runs the experiment again, perhaps with another reserve. The worker checks afresh. */
export const resumed = defineSignal('resumed');

/** Attempts a trial until it counts, sleeping durably through plan limits. Returns why not, if it never will. */
export async function runTrial(
  { runId, machine }: RunRequest,
  { number, arm }: DueTrials['trials'][number],
  board: Board,
): Promise<Halt | null> {
  const show = (text: string) => board.show(`Trial ${number}`, `${arm}, ${text}`);
  for (;;) {
    show('running');
    const result = await gate('runArm', `run ${arm} on ${machine}`)({ runId, trial: number });
    if (result.outcome === 'halted') {
      show(`halted (${result.halt})`);
      return result.halt;
    }
    if (result.outcome === 'counted') {
      show(
        `${result.turns ?? '?'} turns, ${result.totalTokens ?? '?'} tokens, $${result.costUsd?.toFixed(4) ?? '?'}`,
      );
      return null;
    }
    show(`${result.outcome} until ${new Date(result.untilMs).toISOString()}. ${result.reason}`);
    let woken = false;
    setHandler(resumed, () => void (woken = true));
    await condition(() => woken, Math.max(1, result.untilMs - Date.now()), { summary: result.reason });
  }
}
