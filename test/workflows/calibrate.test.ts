// The run's workflow on the real server, with stubs for its gates.
import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Context } from '@temporalio/activity';
import { Client } from '@temporalio/client';
import { NativeConnection, type Worker } from '@temporalio/worker';
import { afterAll, beforeAll, describe, inject, test } from 'vitest';
import { failure, interrupted, withHeartbeats } from '../../activities/support.ts';
import type { ArmOutcome, DueTrials, Halt } from '../../core/run/run.ts';
import { PACKAGE_DIR } from '../../host/system/paths.ts';
import { createWorker, installRuntime } from '../../worker/runtime.ts';
import type { WorkflowStatus } from '../../workflows/run/calibrate.ts';
import { ATTEMPTS } from '../../workflows/run/policies.ts';
import { until } from '../support/machine.ts';

interface Input {
  runId: string;
  trial: number;
  step: number;
  halt: Halt | null;
  busy?: boolean;
}
interface Scenario {
  pairs?: number;
  jobs?: number;
  runArm?: (trial: number) => Promise<ArmOutcome> | ArmOutcome;
}

const COUNTED: ArmOutcome = { outcome: 'counted', turns: 7, totalTokens: 100, costUsd: 0.5 };
const CAUSE = { problem: 'The login is lost.', remedy: 'Sign in.' };
const taskQueue = `run-${randomUUID()}`;
const runs = new Map<string, Scenario & { calls: string[] }>();

function due(step: number, { jobs }: Scenario): DueTrials {
  const pair = (n: number) =>
    ['high', 'medium'].map((arm, index) => ({ number: 2 * n - 1 + index, arm, pair: n, task: 'invoice' }));
  const parallel = jobs && { jobs, ahead: [1, 2, 3].flatMap((more) => pair(step + more)) };
  return { step, trials: pair(step), progress: `pair ${step}`, ...(parallel && { parallel }) };
}

const STUBS: Record<string, (input: Input, scenario: Scenario) => unknown> = {
  attest: () => ({ clientVersion: '2.1.358' }),
  preregister: () => ({}),
  makeFixture: () => ({}),
  prepare: (_input, scenario) => due(1, scenario),
  runArm: ({ trial }, { runArm }) => runArm?.(trial) ?? COUNTED,
  grade: ({ step }) => (step ? [{ number: 2 * step, passed: true }] : []),
  decide({ step, halt, busy }, scenario) {
    if (!halt && step < (scenario.pairs ?? 1)) return due(step + 1, scenario);
    return busy ? 'wait' : { decision: halt ?? 'USE_MEDIUM', reasons: [], pairs: step };
  },
};

/** The built workflows, for which a history is long at 300 events and not at 2,000. */
function withShortHistories() {
  const built = readFileSync(join(PACKAGE_DIR, 'dist', 'workflows.js'), 'utf8');
  const code = built.replace(/MAX_HISTORY_EVENTS ?= ?(2000|2e3)\b/, 'MAX_HISTORY_EVENTS = 300');
  if (code === built) throw new Error('The workflows no longer set MAX_HISTORY_EVENTS to 2,000.');
  return { code };
}

let connection: NativeConnection;
let worker: Worker;
let working: Promise<void>;

beforeAll(async () => {
  installRuntime();
  connection = await NativeConnection.connect({ address: inject('temporalAddress') });
  const activities = Object.entries(STUBS).map(([name, stub]) => [
    name,
    async (input: Input) => {
      const run = runs.get(input.runId)!;
      run.calls.push(name === 'runArm' ? `runArm ${input.trial}` : name);
      return stub(input, run);
    },
  ]);
  worker = await createWorker(
    { connection, namespace: 'default' },
    { taskQueue, activities: Object.fromEntries(activities), workflowBundle: withShortHistories() },
  );
  working = worker.run();
});

afterAll(async () => {
  worker.shutdown();
  await working;
  await connection.close();
});

async function start(scenario: Scenario = {}) {
  const runId = randomUUID();
  const calls: string[] = [];
  runs.set(runId, { ...scenario, calls });
  const request = {
    runId,
    project: 'shop',
    experiment: 'mine',
    hash: '0'.repeat(64),
    machine: 'imac',
    rehearsal: false,
  };
  const handle = await new Client({ connection }).workflow.start('calibrate', {
    workflowId: runId,
    taskQueue,
    args: [request],
  });
  return { handle, calls, status: () => handle.query<WorkflowStatus>('status') };
}

/** Does these things in turn, and then counts every trial. */
const inTurn =
  (...acts: (() => ArmOutcome)[]) =>
  () =>
    acts.shift()?.() ?? COUNTED;
const throwing = (error: Error) => () => {
  throw error;
};

describe.concurrent('a run', () => {
  test('passes the gates in order, names pair and task, and keeps its story once it has ended', async ({
    expect,
  }) => {
    const { handle, calls } = await start();
    expect(await handle.result()).toMatchObject({ decision: 'USE_MEDIUM' });
    expect(calls.join()).toBe('attest,preregister,makeFixture,prepare,runArm 1,runArm 2,grade,decide');
    const labels = (await handle.fetchHistory()).events?.map(({ userMetadata }) =>
      Buffer.from(userMetadata?.summary?.data ?? []).toString(),
    );
    expect(labels).toContain('"run medium, pair 1 (invoice) on imac"');
    expect((await handle.describe()).memo?.['Story']).toContain(
      'Trial 2: medium, pair 1 (invoice), 7 turns, 100 tokens, $0.5000, passed',
    );
  });

  test('sleeps through a plan limit, says so, and checks afresh when it is asked again', async ({
    expect,
  }) => {
    const untilMs = Date.now() + 3_600_000;
    const { handle, calls, status } = await start({
      runArm: inTurn(() => ({ outcome: 'waiting', reason: 'The limit.', untilMs })),
    });
    await until(async () => (await status()).state === 'waiting');
    expect((await status()).story['Trial 1']).toContain('The limit.');
    await handle.signal('resumed');
    await handle.result();
    expect(calls.filter((call) => call === 'runArm 1')).toHaveLength(2);
  });

  test('retries a fault that may pass', async ({ expect }) => {
    const { handle } = await start({ runArm: inTurn(throwing(failure('Fault', [CAUSE]))) });
    expect(await handle.result()).toMatchObject({ decision: 'USE_MEDIUM' });
  });

  test.for([
    ['Fault', ATTEMPTS],
    ['Parked', 1],
  ] as const)('parks on a lasting %s after %i attempts', async ([type, attempts], { expect }) => {
    const { handle, calls } = await start({ runArm: throwing(failure(type, [CAUSE])) });
    await expect(handle.result()).rejects.toMatchObject({ cause: { cause: { message: CAUSE.problem } } });
    expect(calls.slice(4)).toEqual(Array(attempts).fill('runArm 1'));
  });

  test('is not parked by any number of pauses', async ({ expect }) => {
    const { handle } = await start({
      runArm: inTurn(...Array(ATTEMPTS + 1).fill(throwing(interrupted('Paused.')))),
    });
    expect(await handle.result()).toMatchObject({ decision: 'USE_MEDIUM' });
  });

  test('starts no trial after one that halts', async ({ expect }) => {
    const { handle, calls } = await start({ runArm: () => ({ outcome: 'halted', halt: 'voids' }) });
    expect(await handle.result()).toMatchObject({ decision: 'voids' });
    expect(calls.slice(4)).toEqual(['runArm 1', 'grade', 'decide']);
  });

  test('tells the trial under way when it is cancelled', async ({ expect }) => {
    let told = false;
    const { handle, calls } = await start({
      runArm: () => withHeartbeats(Context.current().cancelled).finally(() => (told = true)),
    });
    await until(() => calls.includes('runArm 1'));
    await handle.cancel();
    await until(() => told);
    expect((await handle.describe()).status.name).toBe('CANCELLED');
    expect(calls.at(-1)).toBe('runArm 1');
  });

  test('continues as new when its history is long, and repeats nothing', async ({ expect }) => {
    const { handle, calls } = await start({ pairs: 15 });
    expect(await handle.result()).toMatchObject({ pairs: 15 });
    expect((await handle.describe()).runId).not.toBe(handle.firstExecutionRunId);
    expect(calls).toHaveLength(4 + 15 * 4);
  });

  test('keeps its jobs busy behind a slow trial, and gives its verdict only once none is under way', async ({
    expect,
  }) => {
    const [busy, ended] = [new Set<number>(), new Set<number>()];
    let most = 0;
    const { handle, calls } = await start({
      pairs: 2,
      jobs: 3,
      async runArm(trial) {
        most = Math.max(most, busy.add(trial).size);
        await until(() => most === 3 && (trial !== 1 || ended.has(7)));
        if (trial === 8) await sleep(500);
        busy.delete(trial);
        ended.add(trial);
        return COUNTED;
      },
    });
    expect(await handle.result()).toMatchObject({ pairs: 2 });
    expect([most, busy.size]).toEqual([3, 0]);
    expect(calls.filter((call) => call.startsWith('runArm'))).toHaveLength(ended.size);
  });

  test('lets the other trials end before it parks', async ({ expect }) => {
    const { handle, calls } = await start({
      jobs: 2,
      async runArm(trial) {
        if (trial === 1) throw failure('Parked', [CAUSE]);
        await until(() => calls.includes('runArm 1'));
        return sleep(2000, COUNTED);
      },
    });
    await expect(handle.result()).rejects.toThrow('failed');
    expect(calls.slice(4).sort()).toEqual(['grade', 'runArm 1', 'runArm 2']);
  });
});
