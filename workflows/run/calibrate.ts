import {
  ActivityFailure,
  condition,
  continueAsNew,
  defineSignal,
  isCancellation,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import { machineQueue } from '../../core/names.ts';
import { DueTrials, RunRequest, runTitle, type Halt, type RunSummary } from '../../core/run/run.ts';
import { badRequest, checkedInput } from '../input.ts';
import { reasonsIn } from '../machine/requests.ts';
import { createStory, index, type Story } from '../story.ts';
import { gate } from './policies.ts';

const MAX_HISTORY_EVENTS = 2000;

/** One run of any experiment. `carried` is where the last execution had got to, when its history grew long. */
export async function calibrate(input: RunRequest, carried?: DueTrials): Promise<RunSummary> {
  const request = checkedInput(RunRequest, input);
  if (workflowInfo().taskQueue.startsWith(machineQueue('')))
    throw badRequest('A run has a task queue of its own. Start it with `calibrate run`.');
  const story = createStory(runTitle(request));
  try {
    return await runGates(request, checkedInput(DueTrials.optional(), carried), story);
  } catch (error) {
    if (error instanceof ActivityFailure && !isCancellation(error)) {
      index('verdict', 'PARKED');
      story.show('Parked', reasonsIn(error).join(' '));
    }
    throw error;
  }
}

/** The protocol. */
async function runGates(
  request: RunRequest,
  carried: DueTrials | undefined,
  story: Story,
): Promise<RunSummary> {
  const { runId, machine } = request;

  let due = carried;
  if (!due) {
    const { clientVersion } = await gate('attest', `attest on ${machine}`)(request);
    index('clientVersion', clientVersion);
    story.show('Client', clientVersion);
    await gate('preregister', `preregister on ${machine}`)({ runId });
    await gate('makeFixture', `make fixture on ${machine}`)({ runId });
    due = await gate('prepare', `prepare on ${machine}`)({ runId });
  }

  for (;;) {
    const { step, trials, progress }: DueTrials = due;
    story.show('Evidence', progress);
    let halt: Halt | null = null;
    for (const trial of trials) halt ??= await runTrial(request, trial, story);

    const grades = await gate('grade', `grade on ${machine}`)({ runId, step });
    for (const { number, passed } of grades) story.add(`Trial ${number}`, passed ? ', passed' : ', failed');

    const next: DueTrials | RunSummary = await gate('decide', `decide on ${machine}`)({ runId, step, halt });
    if ('decision' in next) {
      index('verdict', next.rehearsal ? `REHEARSAL_${next.decision}` : next.decision);
      story.show('Decision', `${next.decision}. ${next.reasons.join(' ')}`);
      return next;
    }
    if (workflowInfo().historyLength > MAX_HISTORY_EVENTS)
      return continueAsNew<typeof calibrate>(request, next);
    due = next;
  }
}

/** Sent when the user runs the experiment again, perhaps with another reserve. The worker checks afresh. */
export const resumed = defineSignal('resumed');

/** Attempts a trial until it counts, sleeping durably through plan limits. Returns why not, if it never will. */
export async function runTrial(
  { runId, machine }: RunRequest,
  { number, arm }: DueTrials['trials'][number],
  story: Story,
): Promise<Halt | null> {
  const show = (text: string) => story.show(`Trial ${number}`, `${arm}, ${text}`);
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
