import {
  ActivityFailure,
  continueAsNew,
  defineQuery,
  defineSignal,
  isCancellation,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import { machineQueue } from '../../core/names.ts';
import { Position } from '../../core/run/position.ts';
import { RunRequest, runTitle, type Halt, type RunSummary } from '../../core/run/run.ts';
import { badRequest, checkedInput, reasonsIn } from '../input.ts';
import { createUiDetails, setSearchAttribute, type UiDetails } from '../ui.ts';
import { gate } from './policies.ts';
import { Scheduler } from './scheduler.ts';

export interface WorkflowStatus {
  state: 'preparing' | 'running' | 'waiting' | 'parked' | 'finished';
  /** What the Temporal UI shows, by topic. */
  details: Record<string, string>;
}

const statusQuery = defineQuery<WorkflowStatus>('status');
/** Sent when the user asks for the run again, perhaps with another reserve. */
const resumedSignal = defineSignal('resumed');

/** One run of any experiment. `carried` is where the last execution had got to, when its history grew long. */
export async function calibrate(input: RunRequest, carried?: Position): Promise<RunSummary> {
  const request = checkedInput(RunRequest, input);
  if (workflowInfo().taskQueue.startsWith(machineQueue('')))
    throw badRequest('A run has a task queue of its own. Start it with `calibrate run`.');
  const { runId, machine } = request;
  const details = createUiDetails(runTitle(request));
  let state = (): WorkflowStatus['state'] => 'preparing';
  setHandler(statusQuery, () => ({ state: state(), details: details.lines() }));

  try {
    const position = checkedInput(Position, carried ?? (await getReady(request, details)));
    const scheduler = new Scheduler(position, details);
    state = () => (scheduler.isWaiting() ? 'waiting' : 'running');
    setHandler(resumedSignal, () => scheduler.wake(runId));

    // Each pair is runArm, runArm and grade. For a shared study, its own workflow has the scheduler.
    if (!request.shared)
      scheduler.join({ name: machine, runId, ...position.capacity }, [], position.ungraded);
    const ending = await (request.shared ? takePart(request) : scheduler.runAlone());
    if (ending === 'long_history')
      return await continueAsNew<typeof calibrate>(request, scheduler.position(runId));
    const summary = await gate('decide', `decide on ${machine}`)({ runId, halt: ending });

    state = () => 'finished';
    setSearchAttribute('verdict', summary.rehearsal ? `REHEARSAL_${summary.decision}` : summary.decision);
    details.end('Decision', `${summary.decision}. ${summary.reasons.join(' ')}`);
    return summary;
  } catch (error) {
    if (error instanceof ActivityFailure && !isCancellation(error)) {
      state = () => 'parked';
      setSearchAttribute('verdict', 'PARKED');
      details.end('Parked', reasonsIn(error).join(' '));
    }
    throw error;
  }
}

/** The gates before the first model call. */
async function getReady(request: RunRequest, details: UiDetails): Promise<Position> {
  const { runId, machine } = request;
  const { clientVersion } = await gate('attest', `attest on ${machine}`)(request);
  setSearchAttribute('clientVersion', clientVersion);
  details.show('Client', clientVersion);
  await gate('preregister', `preregister on ${machine}`)({ runId });
  await gate('makeFixture', `make fixture on ${machine}`)({ runId });
  return gate('prepare', `prepare on ${machine}`)({ runId });
}

async function takePart({ runId, machine }: RunRequest): Promise<Halt | null> {
  const { halt, ungraded } = await gate('takePart', `take part on ${machine}`)({ runId });
  // These went to another member meanwhile. They count for nothing here, but they were paid for.
  for (const pair of ungraded) await gate('grade', `grade pair ${pair} on ${machine}`)({ runId, pair });
  return halt;
}
