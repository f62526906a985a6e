// Has the user's own agent write the request for a commit whose message says too little. This is paid for.
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import type { Agent } from '../../agents/agent.ts';
import { Checks } from '../../agents/shared/checks.ts';
import { ExplainedError } from '../../core/errors.ts';
import { plainArm } from '../../core/experiment/arm.ts';
import { defaultLimits } from '../../core/experiment/limits.ts';
import { reserveWait } from '../../core/run/allowance.ts';
import { promptForRequest } from '../../core/tasks/making/prompts.ts';
import { acquireJobSlot } from './spending.ts';
import { readCached, writeJson } from '../system/files.ts';
import { dataPath } from '../system/paths.ts';
import { openSandbox, withScratch } from '../system/sandbox/folders.ts';
import { readUserSettings } from '../system/settings.ts';
import type { MiningOptions } from '../tasks/making/mine.ts';

export const REQUEST_LIMITS = {
  ...defaultLimits('study'),
  max_turns: 3,
  timeout_seconds: 300,
  max_trial_cost_usd: 1,
};

const Stored = z.object({ format: z.literal(1), text: z.string() });
const GO_ON = 'The tasks and requests so far are kept, and the same command goes on from them.';

/** Makes every check that comes before a run's first trial. The writer that it gives calls the model at most `most` times. */
export async function openRequestWriter(agent: Agent, projectDir: string, most: number) {
  const sandbox = await openSandbox(projectDir);
  const client = await agent.executables.locate({ rehearsal: false });
  const spec = {
    name: 'writer',
    agent: agent.name,
    ...plainArm((await agent.currentSetting(projectDir)).model),
  };
  const checks = new Checks();
  const { applied, payment } = await agent.check({
    projectDir,
    arms: [{ arm: spec, client }],
    sandbox,
    checks,
    rehearsal: false,
    creditsEnabled: false,
    comparesDollars: false,
    needsCost: false,
    besideOthers: false,
    otherModel: 'Choose another model in the client, or leave --write-requests out.',
  });
  const setting = applied[spec.name];
  if (!setting || checks.causes().length > 0) throw new ExplainedError(...checks.causes());
  const expected = { ...setting, arm: spec.name, version: client.version, rehearsal: false };
  const [arm, askedMs] = [agent.readArm(spec, projectDir), Date.now()];
  const spent = { calls: 0, usd: 0 };

  /** Throws if a call could cost money unasked, or would eat into the user's reserve. */
  async function guard(): Promise<void> {
    await agent.askUsage(client, askedMs);
    agent.requireRoute({ creditsEnabled: false });
    const wait = reserveWait(agent.windows(expected.model), REQUEST_LIMITS.reserve_percent, Date.now());
    if (!wait) return;
    const remedy = `Run again after ${new Date(wait.untilMs).toLocaleString()}, or without --write-requests.`;
    throw new ExplainedError({ problem: wait.reason, remedy });
  }

  function call(message: string, stop: AbortSignal): Promise<string> {
    return withScratch(sandbox, async (scratch) => {
      const [dir, outputPrefix, overage] = [
        join(scratch, 'work'),
        join(scratch, 'output'),
        new AbortController(),
      ];
      mkdirSync(dir);
      const { ending, usage, lastCostUsd } = await agent.launch({
        client,
        arm,
        expected,
        payment,
        creditsEnabled: false,
        sandbox,
        scratch,
        workspace: { dir, hash: '', env: {}, readable: [], hidden: [], readOnly: [] },
        messages: [message],
        limits: REQUEST_LIMITS,
        budgetUsd: undefined,
        script: null,
        outputPrefix,
        onStart() {
          spent.calls++;
        },
        onTurn() {},
        onCutoff() {},
        onOverage: () => overage.abort(),
        signal: AbortSignal.any([stop, overage.signal]),
      });
      spent.usd += usage.cost_estimate_usd ?? lastCostUsd ?? 0;
      if (ending.outcome === 'parked') throw new ExplainedError(...ending.causes);
      if (ending.outcome === 'failed') return '';
      if (ending.outcome === 'succeeded')
        return (
          agent.read({ outputPrefix, arm, expected, messageCount: 1 }).exchanges.at(-1)?.texts.at(-1) ?? ''
        );
      throw new ExplainedError({
        problem: `A request could not be written. ${ending.reason}`,
        remedy: GO_ON,
      });
    });
  }

  // One at a time, so that a call which meets a guard is the last.
  let last: Promise<unknown> = Promise.resolve();
  const write: MiningOptions['writeRequest'] = ({ id, message }, { changes }, signal) => {
    const record = dataPath('requests', `${id}.json`);
    const written = last.then(async () => {
      const stored = readCached(record, Stored);
      if (stored || !changes || spent.calls >= most) return stored?.text;
      let slot;
      while (!slot) slot = await acquireJobSlot(readUserSettings().jobs, signal);
      try {
        await guard();
        signal.throwIfAborted();
        const text = await call(promptForRequest(message, changes), signal);
        writeJson(record, { format: 1, text });
        return text;
      } finally {
        slot.release();
      }
    });
    return (last = written);
  };
  await guard();
  return { model: expected.model, write, spent };
}
