import { ActivityFailure, continueAsNew, isCancellation, workflowInfo } from '@temporalio/workflow';
import { machineQueue } from '../core/names.ts';
import { DueTrials, RunRequest, runTitle, type Halt, type RunSummary } from '../core/run.ts';
import { createBoard, index, type Board } from './board.ts';
import { gate } from './gates.ts';
import { badRequest, checkedInput } from './input.ts';
import { reasonsIn } from './machines.ts';
import { runTrial } from './trial.ts';

const MAX_HISTORY_EVENTS = 2000;

/** One run of any experiment. `carried` is where the last execution had got to, when its history grew long. */
export async function calibrate(input: RunRequest, carried?: DueTrials): Promise<RunSummary> {
  const request = checkedInput(RunRequest, input);
  if (workflowInfo().taskQueue.startsWith(machineQueue('')))
    throw badRequest('A run has a task queue of its own. Start it with `calibrate run`.');
  const board = createBoard(runTitle(request));
  try {
    return await runGates(request, checkedInput(DueTrials.optional(), carried), board);
  } catch (error) {
    if (error instanceof ActivityFailure && !isCancellation(error)) {
      index('verdict', 'PARKED');
      board.show('Parked', reasonsIn(error).join(' '));
    }
    throw error;
  }
}

/** The protocol. */
async function runGates(
  request: RunRequest,
  carried: DueTrials | undefined,
  board: Board,
): Promise<RunSummary> {
  const { runId, machine } = request;

  let due = carried;
  if (!due) {
    const { clientVersion } = await gate('attest', `attest on ${machine}`)(request);
    index('clientVersion', clientVersion);
    board.show('Client', clientVersion);
    await gate('preregister', `preregister on ${machine}`)({ runId });
    await gate('makeFixture', `make fixture on ${machine}`)({ runId });
    due = await gate('prepare', `prepare on ${machine}`)({ runId });
  }

  for (;;) {
    const { step, trials, progress }: DueTrials = due;
    board.show('Evidence', progress);
    let halt: Halt | null = null;
    for (const trial of trials) halt ??= await runTrial(request, trial, board);

    const grades = await gate('grade', `grade on ${machine}`)({ runId, step });
    for (const { number, passed } of grades) board.add(`Trial ${number}`, passed ? ', passed' : ', failed');

    const next: DueTrials | RunSummary = await gate('decide', `decide on ${machine}`)({ runId, step, halt });
    if ('decision' in next) {
      index('verdict', next.rehearsal ? `REHEARSAL_${next.decision}` : next.decision);
      board.show('Decision', `${next.decision}. ${next.reasons.join(' ')}`);
      return next;
    }
    if (workflowInfo().historyLength > MAX_HISTORY_EVENTS)
      return continueAsNew<typeof calibrate>(request, next);
    due = next;
  }
}
