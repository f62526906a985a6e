import { isCancellation } from '@temporalio/workflow';
import * as z from 'zod';
import type { MachineAnswer } from '../core/machine.ts';

import { Name } from '../core/names.ts';
import { ExperimentRef } from '../core/run.ts';
import { createBoard, index } from './board.ts';
import { runAsChild } from './child-run.ts';
import { checkedInput } from './input.ts';
import { onMachine, reasonsIn } from './machines.ts';

const Tick = z.strictObject({ ref: ExperimentRef, machine: Name });

/** One tick of `watch`: a free probe, and after a change a rehearsal and one recalibration. */
export async function watchTick(input: z.infer<typeof Tick>): Promise<string> {
  const { ref, machine } = checkedInput(Tick, input);
  const board = createBoard(`watch ${ref.experiment} on ${machine}`);
  const here = (what: string) =>
    onMachine(machine, {
      startToCloseTimeout: '20m',
      heartbeatTimeout: '30s',
      summary: `${what} on ${machine}`,
    });
  const run = (rehearsal: boolean) =>
    here(rehearsal ? 'open a rehearsal' : 'open a run')
      .acceptRun({ ...ref, rehearsal, origin: 'schedule' })
      .then(runAsChild, (error: unknown): MachineAnswer => {
        if (isCancellation(error)) throw error;
        return { state: 'parked', reasons: reasonsIn(error) };
      });

  const { finding, rehearse, recalibrate } = await here('probe').probe(ref);
  board.show('Probe', finding);
  if (!recalibrate) return finding;

  let answer = rehearse ? await run(true) : undefined;
  if (!answer || (answer.state === 'finished' && answer.summary.valid)) answer = await run(false);
  await here('notify').tellNews({ ...ref, answer });

  const outcome =
    answer.state === 'finished' && !answer.summary.rehearsal ? answer.summary.decision : 'PARKED';
  index('verdict', outcome);
  board.show('Outcome', outcome);
  return `${finding} ${outcome}`;
}
