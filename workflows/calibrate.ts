import { continueAsNew, workflowInfo } from '@temporalio/workflow';
import { runQueue } from '../core/names.ts';
import { DueTrials, RunRequest, type Halt, type RunSummary } from '../core/run.ts';
import { createBoard, index } from './board.ts';
import { gate } from './gates.ts';
import { badRequest, checkedInput } from './input.ts';
import { runTrial } from './trial.ts';

const MAX_HISTORY_EVENTS = 2000;

/** The protocol. `carried` is where the last execution had got to, when its history grew long. */
export async function calibrate(input: RunRequest, carried?: DueTrials): Promise<RunSummary> {
  const request = checkedInput(RunRequest, input);
  const { runId, machine } = request;
  if (workflowInfo().taskQueue !== runQueue(runId))
    throw badRequest('A run has a task queue of its own. Start it with `calibrate run`.');
  const board = createBoard(`${request.rehearsal ? 'REHEARSAL of ' : ''}${request.experiment} on ${machine}`);

  let due = checkedInput(DueTrials.optional(), carried);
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
