// All that must hold of Codex before a model is called.
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { ExplainedError } from '../../core/errors.ts';
import type { ArmSpec } from '../../core/experiment/arm.ts';
import { EFFORTS } from '../../core/experiment/parts/effort.ts';
import { readCached, writeJson } from '../../host/system/files.ts';
import { cachePath } from '../../host/system/paths.ts';
import { withScratch, type Sandbox } from '../../host/system/sandbox/folders.ts';
import { proofKey, type TrialShell } from '../../host/system/sandbox/proof.ts';
import { settingsPath } from '../../host/system/settings.ts';
import manifest from '../../package.json' with { type: 'json' };
import type { Applied, Findings, Subject } from '../agent.ts';
import { pickVariables } from '../shared/environment.ts';
import { tryToEscape } from '../shared/escape.ts';
import type { Client } from '../shared/executables.ts';
import { creditsCauses, hasCredits } from './allowance.ts';
import { askCodex, listModels, PASSED_THROUGH, Refused } from './app-server.ts';
import { classifyEnding } from './ending.ts';
import { codexHome, inOwnFolder, ownFolderIn } from './folders.ts';
import { askLogin, SIGN_IN } from './login.ts';
import { pricesOf } from './prices.ts';
import { inOrder, startScriptedApi, type ApiRequest } from './scripted-api.ts';
import { limitCauses, runSession } from './session.ts';
import { commandTmpOf, stageClient, type Staging } from './stage.ts';

export async function examine(subject: Subject): Promise<Findings> {
  const { arms, sandbox, checks, rehearsal, signal } = subject;
  if (subject.metered)
    await checks.list('API key', () => [
      {
        problem: "--metered pays with Anthropic's key, and Codex runs only on a ChatGPT plan.",
        remedy: 'Leave out --metered, or the arms on Codex.',
      },
    ]);
  const [first] = arms;
  const applied: Record<string, Applied> = {};
  const [plan] = await Promise.all([
    first && !rehearsal
      ? checks.run('Codex login and limits', async () => {
          const { login, limits } = await askLogin(first.client, subject.projectDir);
          if (limits instanceof Refused)
            throw new ExplainedError({
              problem: `Your plan's limits could not be read, and nothing is spent without them. ${limits.causes[0]?.problem}`,
              remedy: `Check the connection. ${SIGN_IN}`,
            });
          const causes = [...limitCauses(limits), ...creditsCauses(subject.creditsEnabled)];
          if (causes.length > 0) throw new ExplainedError(...causes);
          return {
            agent: 'codex' as const,
            plan: login.chatgptPlanType ?? 'unknown',
            has_credits: limits.some(hasCredits),
          };
        })
      : undefined,
    ...arms.map(
      async ({ arm, client }) =>
        sandbox &&
        checks.run('Codex sandbox, model and effort', async () => {
          applied[arm.name] = await proveArm(client, arm, sandbox, signal);
        }),
    ),
  ]);
  const unpriced = new Set(arms.flatMap(({ arm }) => (pricesOf(arm.model) ? [] : arm.model)));
  if (subject.needsCost)
    await checks.list('Prices', () =>
      [...unpriced].map((model) => ({
        problem: `The price of ${model} is not known, so the arms' costs cannot be compared.`,
        remedy: `Add it to ${settingsPath()}, in dollars for a million tokens: "prices: { ${model}: { input: 2, cached_input: 0.1, output: 10 } }". A study can instead have "cost_measure: tokens".`,
      })),
    );
  return {
    applied,
    passedThrough: rehearsal ? [] : Object.keys(pickVariables([...PASSED_THROUGH, 'CODEX_HOME'])),
    payment: plan ? { reported_plans: [plan] } : {},
  };
}

/** What Codex really sends for an arm. Throws if that is not what the arm asks for. */
async function proveArm(
  client: Client,
  arm: ArmSpec,
  sandbox: Sandbox,
  signal?: AbortSignal,
): Promise<Applied> {
  const { model, effort, efforts } = await proveClient(client, arm, sandbox, signal);
  // Codex sends any effort without a word, even one that the model lacks.
  if (arm.effort === null || (effort === arm.effort && (efforts?.includes(effort) ?? true)))
    return { model, effort };
  throw new ExplainedError({
    problem: `Arm ${arm.name} asks for ${arm.effort} effort, ${effort === arm.effort ? `which ${model} does not have` : `but Codex would send ${effort ?? 'none'} for ${model}`}.`,
    remedy: `Choose a level that the model has${efforts ? `: ${EFFORTS.filter((level) => efforts.includes(level)).join(', ')}` : ''}.`,
  });
}

/** That a build's sandbox held, what it sent for one model and effort, and the efforts that it lists for that model. */
const ClientProof = z.object({
  model: z.string(),
  effort: z.string().nullable(),
  efforts: z.array(z.string()).nullable(),
});

/** Has a scripted model try each way out of the sandbox. Cached for each build. */
export async function proveClient(
  client: Client,
  { model, effort }: Applied,
  sandbox: Sandbox,
  signal?: AbortSignal,
) {
  const path = cachePath(
    'proofs',
    client.build,
    `${proofKey(sandbox, [manifest.version, model, effort])}.json`,
  );
  const cached = readCached(path, ClientProof);
  if (cached) return cached;
  const ways = {
    tmpOf: commandTmpOf,
    unlistable: (scratch: string) => [codexHome(), join(ownFolderIn(scratch), 'config.toml')],
  };
  const [{ body }, models] = await Promise.all([
    tryToEscape(sandbox, ways, async ({ scratch, workspace }) => {
      const requests = await rehearse(
        { client, setting: { model, effort }, sandbox, scratch, workspace },
        signal,
      );
      return { result: requests[0], seen: JSON.stringify(requests), output: outputIn(requests) };
    }),
    withScratch(sandbox, (scratch) => askCodex(inOwnFolder(client, scratch, scratch, {}), listModels)),
  ]);
  const listed = models.find((each) => each.model === model)?.supportedReasoningEfforts;
  const proof = {
    model: body.model,
    effort: body.reasoning?.effort ?? null,
    efforts: listed?.map((each) => each.reasoningEffort) ?? null,
  };
  writeJson(path, proof);
  return proof;
}

export function trialShell(
  client: Client,
  model: string,
  sandbox: Sandbox,
  signal?: AbortSignal,
): TrialShell {
  return {
    build: client.build,
    async failureOf(command, scratch, workspace) {
      writeFileSync(join(workspace.dir, 'try.sh'), `${command} && echo x > ran.txt`);
      const requests = await rehearse(
        { client, setting: { model, effort: null }, sandbox, scratch, workspace },
        signal,
      );
      return existsSync(join(workspace.dir, 'ran.txt')) ? undefined : outputIn(requests);
    },
  };
}

/** One free session in which the model runs the workspace's `try.sh`. Throws unless it ends well. */
async function rehearse(
  staging: Omit<Staging, 'scriptedUrl'>,
  signal?: AbortSignal,
): Promise<[ApiRequest, ...ApiRequest[]]> {
  const api = await startScriptedApi(inOrder([{ shell: 'sh try.sh' }, { text: 'Done.' }]));
  try {
    const expected = { arm: 'a trial', ...staging.setting, version: staging.client.version };
    const stage = await stageClient({ ...staging, scriptedUrl: api.url });
    const session = await runSession(stage, {
      messages: ['Check the sandbox.'],
      expected,
      timeoutMs: 240_000,
      idleMs: 120_000,
      signal,
    });
    signal?.throwIfAborted();
    const ending = classifyEnding(session, expected);
    const [first, ...later] = api.requests;
    if (ending.outcome === 'parked') throw new ExplainedError(...ending.causes);
    if (ending.outcome === 'succeeded' && first) return [first, ...later];
    throw new ExplainedError({
      problem: `Codex ${expected.version} did not finish a free rehearsal. ${'reason' in ending ? ending.reason : 'It never called the scripted model.'}`,
      remedy: 'Check that `codex` works by itself.',
    });
  } finally {
    await api.close();
  }
}

const outputIn = (requests: ApiRequest[]) =>
  JSON.stringify(requests.at(-1)?.body.input.find(({ output }) => output)?.output ?? 'no output').slice(-400);
