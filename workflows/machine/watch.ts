import { isCancellation } from '@temporalio/workflow';
import * as z from 'zod';
import { Name } from '../../core/names.ts';
import { StopWatchRequest, WatchRequest, type MachineAnswer } from '../../core/run/machines.ts';
import { checkedInput, reasonsIn } from '../input.ts';
import { createUiDetails, setSearchAttribute } from '../ui.ts';
import { onMachine, runAsChild } from './requests.ts';

const Tick = z.strictObject({ ref: WatchRequest, machine: Name });

/** One tick of `watch`: a free probe, and after a change a rehearsal and one recalibration. */
export async function watchTick(input: z.infer<typeof Tick>): Promise<string> {
  const { ref, machine } = checkedInput(Tick, input);
  const details = createUiDetails(`watch ${ref.experiment} on ${machine}`);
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
  details.show('Probe', finding);
  if (!recalibrate) return finding;

  let answer = rehearse ? await run(true) : undefined;
  if (!answer || (answer.state === 'finished' && answer.summary.valid)) answer = await run(false);
  await here('notify').tellNews({ ...ref, answer });

  const outcome =
    answer.state === 'finished' && !answer.summary.rehearsal ? answer.summary.decision : 'PARKED';
  setSearchAttribute('verdict', outcome);
  details.end('Outcome', outcome);
  return `${finding} ${outcome}`;
}

const Stop = z.strictObject({ request: StopWatchRequest, machine: Name });

/** Tells a machine, whenever it wakes, that the request which a watch's ticks carried no longer holds. */
export async function stopWatch(input: z.infer<typeof Stop>): Promise<void> {
  const { request, machine } = checkedInput(Stop, input);
  await onMachine(machine, { startToCloseTimeout: '1m', summary: `stop a watch on ${machine}` }).stopWatch(
    request,
  );
}
