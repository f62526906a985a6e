import * as z from 'zod';
import type { Cause } from '../../../core/errors.ts';
import { NOT_INCLUDED } from '../../../core/evidence/subscription.ts';
import { Cutoff } from '../../../core/run/ending.ts';
import type { ModelStep } from '../../../core/run/trial.ts';
import type { Ended, Job, StoredOutput } from '../../agent.ts';
import { keepingAwake } from '../../shared/environment.ts';
import { openRawFiles, readRawLines } from '../../shared/raw-files.ts';
import { keyHelper, keyRemover } from '../account/api-key.ts';
import { recordRateLimit } from '../account/subscription.ts';
import { executables } from '../executables.ts';
import { startScriptedApi } from '../rehearsal/scripted-api.ts';
import { scriptedModel } from '../rehearsal/scripted-model.ts';
import { withSetup, type OpenSetup } from '../setup/stage.ts';
import { classifyEnding, isComplete, type Session } from './ending.ts';
import { COST_QUESTION, costIn, handshakeCauses } from './handshake.ts';
import { stageClient } from './launch.ts';
import { StreamObserver } from './observer.ts';
import { runSession, standingCutoff } from './session.ts';
import { StepReader } from './steps.ts';

export function launchTrial(job: Job): Promise<Ended> {
  return withSetup(job.snapshot, job.arm, job.sandbox.projectDir, (setup) => launchWith(job, setup));
}

async function launchWith(job: Job, setup: OpenSetup | undefined): Promise<Ended> {
  const { arm, sandbox, scratch, workspace, messages, limits, script } = job;
  const expected = { ...job.expected, withoutFable: job.payment.fable_access === NOT_INCLUDED };
  const client = await executables.same(job.client, expected.rehearsal);
  const { metered, withoutFable } = expected;
  const withoutKey = keyRemover();
  job.onStart();
  const api = script && (await startScriptedApi(scriptedModel(script, workspace.dir)));
  const raw = openRawFiles(job.outputPrefix, lineCleaner(withoutKey));
  try {
    const staging = {
      clientPath: client.path,
      arm,
      setup,
      sandbox,
      scratch,
      workspace,
      maxTurns: limits.max_turns,
    };
    const invocation = stageClient({ ...staging, scriptedUrl: api?.url ?? null, metered, withoutFable });
    let turns = 0;
    const session = await runSession(
      script ? invocation : { ...invocation, command: keepingAwake(invocation.command) },
      {
        messages,
        maxCostUsd: limits.max_trial_cost_usd,
        budgetUsd: job.budgetUsd,
        timeoutMs: limits.timeout_seconds * 1000 * messages.length,
        idleMs: limits.idle_seconds * 1000,
        signal: job.signal,
        approve: (answers) => handshakeCauses(answers, expected, keyHelper()),
        record: raw.record,
        onCutoff: (cutoff) => job.onCutoff(cutoff),
        onEvent(event, { modelCalls, usedOverage }) {
          if (event.type === 'rate_limit_event' && !script && !metered)
            recordRateLimit(event.rate_limit_info);
          if (usedOverage) job.onOverage();
          if (modelCalls > turns) job.onTurn((turns = modelCalls));
        },
      },
    );
    const { ending, resultLine, ...ended } = endedBy(session, expected, session.wallClockMs);
    const clean = ({ problem, remedy }: Cause) => ({ problem: withoutKey(problem), remedy });
    return {
      ...ended,
      ending: ending.outcome === 'parked' ? { ...ending, causes: ending.causes.map(clean) } : ending,
      resultLine: withoutKey(resultLine),
    };
  } finally {
    raw.close();
    await api?.close();
  }
}

export function readTrial({ outputPrefix, expected, messageCount, orphan }: StoredOutput) {
  const observer = new StreamObserver({ keepText: true });
  readRawLines(outputPrefix, (line) => observer.observe(line));
  let cutoff: Cutoff | null = null;
  if (orphan) {
    // A restart may have emptied the temporary folder, and a success cannot be graded without its workspace.
    const isLost = observer.results.at(-1)?.is_error === false && !orphan.hasWorkspace;
    const isWhole = isComplete(observer, messageCount) && !isLost;
    cutoff =
      (isLost ? null : standingCutoff(orphan.cutoff, observer, messageCount)) ?? (isWhole ? null : 'crash');
  }
  const session = { observer, cutoff, refusals: [], stderr: '', messageCount };
  return { ...endedBy(session, expected, orphan?.wallClockMs ?? null), exchanges: observer.exchanges };
}

export function readSteps(outputPrefix: string): ModelStep[] {
  const reader = new StepReader();
  readRawLines(outputPrefix, (line) => reader.read(line));
  return reader.steps;
}

function endedBy(session: Session, expected: StoredOutput['expected'], wallClockMs: number | null): Ended {
  const { observer, cutoff } = session;
  return {
    ending: classifyEnding(session, expected),
    cutoff,
    usage: observer.usage(wallClockMs),
    lastCostUsd: costIn(observer.answers[COST_QUESTION]),
    resultLine: withoutAccount(observer.lastResultLine, observer.answers),
  };
}

const Greeting = z.object({
  initialize: z.object({
    account: z.object({ email: z.string().nullish(), organization: z.string().nullish() }),
  }),
});

/** People share a run's folder. The client names the account in its first answer, and tells the model its address. */
function withoutAccount(line: string, answers: Record<string, unknown>): string {
  const { email, organization } = Greeting.safeParse(answers).data?.initialize.account ?? {};
  const unnamed = organization
    ? line.replace(`"organization":${JSON.stringify(organization)}`, '"organization":"(left out)"')
    : line;
  return email ? unnamed.replaceAll(email, '(an address)') : unnamed;
}

/** Takes the account's name and the key out of each line of one session. */
export function lineCleaner(withoutKey = (line: string) => line): (line: string) => string {
  const greeting = new StreamObserver();
  return (line) => {
    if (!('initialize' in greeting.answers)) greeting.observe(line);
    return withoutKey(withoutAccount(line, greeting.answers));
  };
}
