import { ListPrices } from '../../core/experiment/arm.ts';
import { Cutoff } from '../../core/run/ending.ts';
import type { Ended, Job, StoredOutput } from '../agent.ts';
import { keepingAwake } from '../shared/environment.ts';
import { openRawFiles, readRawLines } from '../shared/raw-files.ts';
import { parseMessage } from './app-server.ts';
import { classifyEnding, hasSucceeded, type Session } from './ending.ts';
import { executables } from './executables.ts';
import { loginFor, renewedLogin, type Login } from './login.ts';
import { Observer } from './observer.ts';
import { scriptedModel, startScriptedApi } from './scripted-api.ts';
import { runSession, standingCutoff } from './session.ts';
import { commandTmpOf, stageClient } from './stage.ts';

export async function launchTrial(job: Job): Promise<Ended> {
  const { arm, expected, sandbox, scratch, workspace, messages, limits, script } = job;
  const client = await executables.same(job.client, expected.rehearsal);
  const plan = script
    ? undefined
    : {
        login: await loginFor(client, sandbox.projectDir),
        renew: (refused: Login) => renewedLogin(client, sandbox.projectDir, refused),
        creditsEnabled: job.creditsEnabled,
      };
  const parts =
    job.snapshot?.parts.filter(({ hash }) => arm.setup?.parts.some((part) => part.hash === hash)) ?? [];
  const api = script && (await startScriptedApi(scriptedModel(script, workspace.dir, commandTmpOf(scratch))));
  try {
    const stage = await stageClient({
      client,
      setting: expected,
      parts,
      sandbox,
      scratch,
      workspace,
      scriptedUrl: api?.url ?? null,
    });
    job.onStart();
    const raw = openRawFiles(job.outputPrefix, withoutAccount);
    const session = await runSession(script ? stage : { ...stage, command: keepingAwake(stage.command) }, {
      ...job,
      plan,
      prices: arm.prices,
      maxTurns: limits.max_turns * messages.length,
      maxCostUsd: limits.max_trial_cost_usd,
      timeoutMs: limits.timeout_seconds * 1000 * messages.length,
      idleMs: limits.idle_seconds * 1000,
      record: raw.record,
    }).finally(() => raw.close());
    return endedBy(session, expected, session.wallClockMs);
  } finally {
    await api?.close();
  }
}

/** People share a run's folder. The settings may have a key that a wrapper put there. */
const withoutAccount = (line: string) =>
  line.startsWith('{"id":"config/read"')
    ? '{"id":"config/read","result":"(left out)"}'
    : line.replace(
        /([{,]"(?:email|workspaceName|userId|accountId|chatgptAccountId|serverName|installationId)":)"(?:[^"\\]|\\.)*"/g,
        '$1"(left out)"',
      );

function replay(outputPrefix: string, prices?: ListPrices | null): Observer {
  const observer = new Observer(prices, { keepText: true });
  readRawLines(outputPrefix, (line) => observer.observe(parseMessage(line)));
  return observer;
}

export function readTrial({ outputPrefix, arm, expected, messageCount, orphan }: StoredOutput) {
  const observer = replay(outputPrefix, arm.prices);
  let cutoff: Cutoff | null = null;
  if (orphan) {
    const succeeded = hasSucceeded(observer, messageCount);
    const isWhole = succeeded || observer.turns.at(-1)?.status === 'failed';
    // A restart may have emptied the temporary folder, and a success cannot be graded without its workspace.
    const isLost = succeeded && !orphan.hasWorkspace;
    cutoff = isLost
      ? 'crash'
      : (standingCutoff(orphan.cutoff, observer, messageCount) ?? (isWhole ? null : 'crash'));
  }
  const session = { observer, cutoff, stoppedBy: undefined, messageCount };
  return { ...endedBy(session, expected, orphan?.wallClockMs ?? null), exchanges: observer.exchanges };
}

export const readSteps = (outputPrefix: string) => replay(outputPrefix).steps;

function endedBy(session: Session, expected: StoredOutput['expected'], wallClockMs: number | null): Ended {
  const { observer, cutoff } = session;
  return {
    ending: classifyEnding(session, expected),
    cutoff,
    usage: observer.usage(wallClockMs),
    lastCostUsd: observer.costUsd ?? undefined,
    resultLine: observer.lastTurnLine,
  };
}
