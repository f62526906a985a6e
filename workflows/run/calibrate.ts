import {
  ActivityFailure,
  continueAsNew,
  defineQuery,
  isCancellation,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import { machineQueue } from '../../core/names.ts';
import { DueTrials, RunRequest, RunSummary, runTitle } from '../../core/run/run.ts';
import { badRequest, checkedInput } from '../input.ts';
import { reasonsIn } from '../machine/requests.ts';
import { createStory, index, type Story } from '../story.ts';
import { gate } from './policies.ts';
import { describePair, Trials } from './trials.ts';

const MAX_HISTORY_EVENTS = 2000;

export interface WorkflowStatus {
  state: 'preparing' | 'running' | 'waiting' | 'parked' | 'finished';
  /** What the Temporal UI shows, by topic. */
  story: Record<string, string>;
}

const statusQuery = defineQuery<WorkflowStatus>('status');

/** One run of any experiment. `carried` is where the last execution had got to, when its history grew long. */
export async function calibrate(input: RunRequest, carried?: DueTrials): Promise<RunSummary> {
  const request = checkedInput(RunRequest, input);
  if (workflowInfo().taskQueue.startsWith(machineQueue('')))
    throw badRequest('A run has a task queue of its own. Start it with `calibrate run`.');

  const story = createStory(runTitle(request));
  const trials = new Trials(request, story);
  let state: WorkflowStatus['state'] = 'preparing';
  setHandler(statusQuery, () => ({ state: trials.isWaiting() ? 'waiting' : state, story: story.lines() }));

  try {
    const first = checkedInput(DueTrials.optional(), carried) ?? (await getReady(request, story));
    state = 'running';
    const summary = await runSteps(request, first, trials, story);
    state = 'finished';
    index('verdict', summary.rehearsal ? `REHEARSAL_${summary.decision}` : summary.decision);
    story.end('Decision', `${summary.decision}. ${summary.reasons.join(' ')}`);
    return summary;
  } catch (error) {
    if (error instanceof ActivityFailure && !isCancellation(error)) {
      await trials.windDown(); // What is under way has been paid for.
      state = 'parked';
      index('verdict', 'PARKED');
      story.end('Parked', reasonsIn(error).join(' '));
    }
    throw error;
  }
}

/** The gates before the first model call. */
async function getReady(request: RunRequest, story: Story): Promise<DueTrials> {
  const { runId, machine } = request;
  const { clientVersion } = await gate('attest', `attest on ${machine}`)(request);
  index('clientVersion', clientVersion);
  story.show('Client', clientVersion);
  await gate('preregister', `preregister on ${machine}`)({ runId });
  await gate('makeFixture', `make fixture on ${machine}`)({ runId });
  return gate('prepare', `prepare on ${machine}`)({ runId });
}

/** Run, grade and decide, for as long as the rule asks for trials. */
async function runSteps(
  request: RunRequest,
  first: DueTrials,
  trials: Trials,
  story: Story,
): Promise<RunSummary> {
  const { runId, machine } = request;
  for (let due = first; ;) {
    const { step, progress } = due;
    const about = `${describePair(due.trials[0])} on ${machine}`;
    story.show('Evidence', progress);

    const halt = await trials.run(due);
    for (const grade of await gate('grade', `grade ${about}`)({ runId, step })) trials.showGrade(grade);

    const decide = gate('decide', `decide after ${about}`);
    let next = await decide({ runId, step, halt, ...(due.parallel && { busy: true }) });
    while (next === 'wait') {
      await trials.windDown();
      next = await decide({ runId, step, halt });
    }
    if ('decision' in next) return next;

    const isLong = workflowInfo().historyLength > MAX_HISTORY_EVENTS;
    if (isLong || !next.parallel) await trials.windDown();
    if (isLong) return continueAsNew<typeof calibrate>(request, next);
    due = next;
  }
}
