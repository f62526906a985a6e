import { isCancellation } from '@temporalio/workflow';
import * as z from 'zod';
import { Name } from '../../core/names.ts';
import type { MachineAnswer } from '../../core/run/machines.ts';
import { ExperimentRef } from '../../core/run/run.ts';
import { checkedInput } from '../input.ts';
import { createStory, index } from '../story.ts';
import { onMachine, reasonsIn, runAsChild } from './requests.ts';

const Tick = z.strictObject({ ref: ExperimentRef, machine: Name });

/** One tick of `watch`: a free probe, and after a change a rehearsal and one recalibration. */
export async function watchTick(input: z.infer<typeof Tick>): Promise<string> {
  const { ref, machine } = checkedInput(Tick, input);
  const story = createStory(`watch ${ref.experiment} on ${machine}`);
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
  story.show('Probe', finding);
  if (!recalibrate) return finding;

  let answer = rehearse ? await run(true) : undefined;
  if (!answer || (answer.state === 'finished' && answer.summary.valid)) answer = await run(false);
  await here('notify').tellNews({ ...ref, answer });

  const outcome =
    answer.state === 'finished' && !answer.summary.rehearsal ? answer.summary.decision : 'PARKED';
  index('verdict', outcome);
  story.end('Outcome', outcome);
  return `${finding} ${outcome}`;
}
