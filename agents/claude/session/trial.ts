import { appendFileSync, closeSync, existsSync, fsyncSync, openSync } from 'node:fs';
import * as z from 'zod';
import type { Cause } from '../../../core/errors.ts';
import { Arm } from '../../../core/experiment/arm.ts';
import type { Limits } from '../../../core/experiment/limits.ts';
import { Usage, type ModelStep } from '../../../core/run/trial.ts';
import type { Snapshot } from '../../../core/setup/parts.ts';
import { forEachLine, lineSplitter } from '../../../host/system/lines.ts';
import type { Sandbox, Workspace } from '../../../host/system/sandbox/folders.ts';
import { sameClient, type Client } from '../../shared/executables.ts';
import { keyHelper, keyRemover } from '../account/api-key.ts';
import { recordRateLimit } from '../account/subscription.ts';
import { startScriptedApi } from '../rehearsal/scripted-api.ts';
import { scriptedModel, type ModelScript } from '../rehearsal/scripted-model.ts';
import { withSetup, type OpenSetup } from '../setup/stage.ts';
import { classifyEnding, Cutoff, isComplete, type Ending, type Session } from './ending.ts';
import { COST_QUESTION, costIn, handshakeCauses, type Expectation } from './handshake.ts';
import { stageClient } from './launch.ts';
import { StreamObserver } from './observer.ts';
import { runSession, standingCutoff } from './session.ts';
import { StepReader } from './steps.ts';

/** One session of a trial. */
export interface Job {
  client: Client;
  arm: Arm;
  /** The run's snapshot of the user's set-up, if an arm has it. */
  snapshot?: Snapshot | undefined;
  expected: Expectation;
  sandbox: Sandbox;
  scratch: string;
  workspace: Workspace;
  messages: string[];
  limits: Limits;
  /** What is left of the run's cap, if that may not hold a whole trial. */
  budgetUsd: number | undefined;
  /** In a rehearsal, what the scripted model does. */
  script: ModelScript | null;
  /** The client's output goes to files whose paths begin with this. */
  outputPrefix: string;
  /** Told when the client is known to be the run's own, just before it starts. */
  onStart(): void;
  onTurn(modelCalls: number): void;
  /** Told before the client is interrupted. */
  onCutoff(cutoff: Cutoff): void;
  /** Told at once that paid credit has taken over. */
  onOverage(): void;
  signal: AbortSignal | undefined;
}

export interface StoredOutput {
  outputPrefix: string;
  expected: Pick<Expectation, 'model' | 'version' | 'metered'>;
  messageCount: number;
  /** Given for a session whose worker died: what it had recorded, and whether the work is still there. */
  orphan?: { cutoff: Cutoff | null; hasWorkspace: boolean; wallClockMs: number };
}

export interface Ended {
  ending: Ending;
  cutoff: Cutoff | null;
  usage: Usage;
  /** What the client last said it had cost, which is all there is when it gave no result. */
  lastCostUsd: number | undefined;
  /** The client's result event, as it wrote it. */
  resultLine: string;
}

export function launchTrial(job: Job): Promise<Ended> {
  return withSetup(job.snapshot, job.arm, job.sandbox.projectDir, (setup) => launchWith(job, setup));
}

async function launchWith(job: Job, setup: OpenSetup | undefined): Promise<Ended> {
  const { arm, expected, sandbox, scratch, workspace, messages, limits, script } = job;
  const client = await sameClient(job.client, expected.rehearsal);
  const { metered, withoutFable } = expected;
  const withoutKey = keyRemover();
  job.onStart();
  const api = script && (await startScriptedApi(scriptedModel(script, workspace.dir)));
  const raw = openRawFiles(job.outputPrefix, withoutKey);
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
  const path = `${outputPrefix}.stream.jsonl`;
  if (existsSync(path)) forEachLine(path, (line) => observer.observe(line));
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
  const path = `${outputPrefix}.stream.jsonl`;
  if (existsSync(path)) forEachLine(path, (line) => reader.read(line));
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

/** A Mac that is left alone goes to sleep, and drops the connection of a paid trial. */
export function keepingAwake(command: string[], platform = process.platform): string[] {
  return platform === 'darwin' ? ['/usr/bin/caffeinate', '-i', ...command] : command;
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

/** Streams a client's output to disk, line by line as it arrives. */
export function openRawFiles(prefix: string, withoutKey = (line: string) => line) {
  const greeting = new StreamObserver();
  const open = (path: string) => {
    const fd = openSync(path, 'w', 0o600);
    const lines = lineSplitter((line) => {
      if (!('initialize' in greeting.answers)) greeting.observe(line);
      appendFileSync(fd, `${withoutKey(withoutAccount(line, greeting.answers))}\n`);
    });
    return { fd, lines };
  };
  const files = {
    stdout: open(`${prefix}.stream.jsonl`),
    stderr: open(`${prefix}.stderr.txt`),
  };
  return {
    record: (stream: keyof typeof files, chunk: Buffer) => files[stream].lines.push(chunk),
    close() {
      for (const { fd, lines } of Object.values(files)) {
        lines.end();
        fsyncSync(fd);
        closeSync(fd);
      }
    },
  };
}
