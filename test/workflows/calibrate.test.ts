// The run's workflow on the real server, with the real rules and stubs for its gates.
import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Context } from '@temporalio/activity';
import { Client } from '@temporalio/client';
import { NativeConnection, Worker } from '@temporalio/worker';
import { afterAll, beforeAll, describe, inject, test } from 'vitest';
import { failure, interrupted, withHeartbeats } from '../../activities/support.ts';
import type { Plan } from '../../core/experiment/plan.ts';
import { runQueue } from '../../core/names.ts';
import { specifyTrial } from '../../core/rules/index.ts';
import { countTrials, procedureOf } from '../../core/rules/procedures.ts';
import { study } from '../../core/rules/study/rule.ts';
import type { Position } from '../../core/run/position.ts';
import type { ArmOutcome, Halt } from '../../core/run/run.ts';
import type { TrialResult } from '../../core/run/trial.ts';
import { PACKAGE_DIR } from '../../host/system/paths.ts';
import { createWorker, installRuntime } from '../../worker/runtime.ts';
import type { WorkflowStatus } from '../../workflows/run/calibrate.ts';
import { ATTEMPTS } from '../../workflows/run/policies.ts';
import { until } from '../support/machine.ts';
import {
  armAt,
  draftOf,
  limitsWith,
  play,
  registerStudy,
  resultOf,
  tasksNamed,
  type Draft,
  type World,
} from '../support/studies.ts';

interface Turn {
  pair: number;
  arm: string;
}

interface Scenario {
  plan?: Plan;
  jobs?: number;
  world?: World;
  /** What the run's folder held when it was resumed. */
  resumed?: Partial<Position>;
  runArm?: (turn: Turn) => Promise<ArmOutcome | void> | ArmOutcome | void;
}

const ENDED: ArmOutcome = { outcome: 'ended', turns: 7, total_tokens: 100, cost_estimate_usd: 0.5 };
const CAUSE = { problem: 'The login is lost.', remedy: 'Sign in.' };
const QUICK = { ...draftOf({ rule: 'quick', tasks: tasksNamed(1) }), terms: {} };
const studyOf = (max_pairs: number, changes: Partial<Draft> = {}) =>
  registerStudy({ limits: limitsWith({ max_pairs, max_cost_usd: 1e6 }), ...changes });

/** The built workflows, for which a history is long at 300 events and not at 2,000. */
function withShortHistories() {
  const built = readFileSync(join(PACKAGE_DIR, 'dist', 'workflows.js'), 'utf8');
  const code = built.replace(/MAX_HISTORY_EVENTS ?= ?(2000|2e3)\b/, 'MAX_HISTORY_EVENTS = 300');
  if (code === built) throw new Error('The workflows no longer set MAX_HISTORY_EVENTS to 2,000.');
  return { code };
}

let connection: NativeConnection;
beforeAll(async () => {
  installRuntime();
  connection = await NativeConnection.connect({ address: inject('temporalAddress') });
});

const workers: [Worker, Promise<void>][] = [];
afterAll(async () => {
  for (const [worker] of workers) worker.shutdown();
  await Promise.all(workers.map(([, working]) => working));
  await connection.close();
});

/** A machine that keeps its trials in memory. */
function stubGates({ plan: whole = QUICK, jobs = 1, world, resumed, runArm }: Scenario, calls: string[]) {
  const { procedure, plan } = procedureOf(whole);
  const ended: TrialResult[] = [];
  const capacity = () => ({
    jobs,
    spentUsd: ended.reduce((sum, trial) => sum + (trial.cost_estimate_usd ?? 0), 0),
  });
  const gates = {
    attest: () => ({ clientVersion: '2.1.358' }),
    preregister: () => ({}),
    makeFixture: () => ({}),
    prepare: () => ({
      plan,
      state: procedure.start(plan),
      uncounted: [],
      ungraded: [],
      capacity: capacity(),
      ...resumed,
    }),
    async runArm({ pair, arm }: Turn) {
      const outcome = (await runArm?.({ pair, arm })) ?? ENDED;
      const spec = specifyTrial(whole, pair, arm, ended.length + 1);
      if (outcome.outcome === 'ended') ended.push(resultOf(spec, world?.(spec)));
      return { ...outcome, capacity: capacity() };
    },
    grade: ({ pair }: Turn) => ended.filter((trial) => trial.pair === pair),
    decide: ({ halt }: { halt: Halt | null }) => ({ decision: halt ?? 'DECIDED', reasons: [] }),
  };
  const logged = Object.entries(gates).map(([name, stub]) => [
    name,
    async (input: Turn & { halt: null }) => {
      calls.push([name, input.pair, input.arm].filter(Boolean).join(' '));
      return stub(input);
    },
  ]);
  return { activities: Object.fromEntries(logged), ended };
}

// One worker runs all the workflows, since each would otherwise load them anew.
const taskQueue = `run-${randomUUID()}`;
beforeAll(async () => {
  const worker = await createWorker(
    { connection, namespace: 'default' },
    { taskQueue, workflowBundle: withShortHistories(), activities: routed },
  );
  workers.push([worker, worker.run()]);
});

const machines = new Map<string, Record<string, (input: unknown) => unknown>>();
const routed = Object.fromEntries(
  ['attest', 'preregister', 'makeFixture', 'prepare', 'decide'].map((name) => [
    name,
    (input: { runId: string }) => machines.get(input.runId)![name]!(input),
  ]),
);

async function start(scenario: Scenario = {}) {
  const runId = randomUUID();
  const calls: string[] = [];
  const { activities, ended } = stubGates(scenario, calls);
  machines.set(runId, activities);
  const worker = await Worker.create({
    connection,
    taskQueue: runQueue(runId),
    activities,
    maxHeartbeatThrottleInterval: '1s',
  });
  workers.push([worker, worker.run()]);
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
  return { handle, calls, ended, status: () => handle.query<WorkflowStatus>('status') };
}

/** Does these things in turn, and then ends every trial. */
const inTurn =
  (...acts: (() => ArmOutcome)[]) =>
  () =>
    acts.shift()?.();
const throwing = (error: Error) => () => {
  throw error;
};

/** Trials that take a while, with the most that were ever under way together. */
function slowTrials(msOf: (turn: Turn) => number) {
  const seen = { now: 0, most: 0 };
  const runArm = async (turn: Turn) => {
    seen.most = Math.max(seen.most, ++seen.now);
    await sleep(msOf(turn));
    seen.now--;
  };
  return { seen, runArm };
}

describe.concurrent('a run', () => {
  test('passes the gates in order, names pair and task, and keeps its details once it has ended', async ({
    expect,
  }) => {
    const { handle, calls } = await start();
    expect(await handle.result()).toMatchObject({ decision: 'DECIDED' });
    expect(calls.join()).toBe(
      'attest,preregister,makeFixture,prepare,runArm 1 high,runArm 1 medium,grade 1,decide',
    );
    const labels = (await handle.fetchHistory()).events?.map(({ userMetadata }) =>
      Buffer.from(userMetadata?.summary?.data ?? []).toString(),
    );
    expect(labels).toContain('"run medium, pair 1 (task0) on imac"');
    expect((await handle.describe()).memo?.['Story']).toContain(
      'Pair 1, medium: task0, 7 turns, 100 tokens, $0.5000, passed',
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
    expect((await status()).details['Pair 1, high']).toContain('The limit.');
    await handle.signal('resumed');
    await handle.result();
    expect(calls.filter((call) => call === 'runArm 1 high')).toHaveLength(2);
  });

  test('retries a fault that may pass', async ({ expect }) => {
    const { handle } = await start({ runArm: inTurn(throwing(failure('Fault', [CAUSE]))) });
    expect(await handle.result()).toMatchObject({ decision: 'DECIDED' });
  });

  test.for([
    ['Fault', ATTEMPTS],
    ['Parked', 1],
  ] as const)('parks on a lasting %s after %i attempts', async ([type, attempts], { expect }) => {
    const { handle, calls } = await start({ runArm: throwing(failure(type, [CAUSE])) });
    await expect(handle.result()).rejects.toMatchObject({ cause: { cause: { message: CAUSE.problem } } });
    expect(calls.slice(4)).toEqual(Array(attempts).fill('runArm 1 high'));
  });

  test('is not parked by any number of pauses', async ({ expect }) => {
    const { handle } = await start({
      runArm: inTurn(...Array(ATTEMPTS + 1).fill(throwing(interrupted('Paused.')))),
    });
    expect(await handle.result()).toMatchObject({ decision: 'DECIDED' });
  });

  test('starts no trial after one that halts, and grades the one before', async ({ expect }) => {
    const { handle, calls } = await start({
      plan: studyOf(5),
      runArm: inTurn(
        () => ENDED,
        () => ({ outcome: 'halted', halt: 'voids' }),
      ),
    });
    expect(await handle.result()).toMatchObject({ decision: 'voids' });
    expect(calls.slice(4)).toEqual(['runArm 1 medium', 'runArm 1 high', 'grade 1', 'decide']);
  });

  test('goes on from what its folder holds', async ({ expect }) => {
    const uncounted = [resultOf(specifyTrial(QUICK, 1, 'high', 1))];
    const { handle, calls } = await start({ resumed: { uncounted, ungraded: [7] } });
    await handle.result();
    expect(calls.slice(4).sort()).toEqual(['decide', 'grade 1', 'grade 7', 'runArm 1 medium']);
  });

  test('tells the trial under way when it is cancelled', async ({ expect }) => {
    let told = false;
    const { handle, calls } = await start({
      runArm: () => withHeartbeats(Context.current().cancelled).finally(() => (told = true)),
    });
    await until(() => calls.includes('runArm 1 high'));
    await handle.cancel();
    await until(() => told);
    expect((await handle.describe()).status.name).toBe('CANCELLED');
    expect(calls.at(-1)).toBe('runArm 1 high');
  });

  test('continues as new when its history is long, and repeats nothing', async ({ expect }) => {
    const { handle, calls } = await start({ plan: studyOf(25), jobs: 2 });
    await handle.result();
    expect((await handle.describe()).runId).not.toBe(handle.firstExecutionRunId);
    expect(calls).toHaveLength(4 + 25 * 3 + 1);
  });

  test('keeps its jobs busy behind a slow pair, only so far ahead, and ends once none is under way', async ({
    expect,
  }) => {
    let [busy, most, furthest] = [0, 0, 0];
    const { handle, ended } = await start({
      plan: studyOf(8),
      jobs: 3,
      async runArm({ pair }) {
        most = Math.max(most, ++busy);
        await until(() => most === 3 && (pair !== 1 || ended.length >= 8));
        if (pair === 1)
          await sleep(300).then(() => (furthest = Math.max(...ended.map((trial) => trial.pair))));
        busy--;
      },
    });
    await handle.result();
    expect({ most, busy, furthest, trials: ended.length }).toEqual({
      most: 3,
      busy: 0,
      furthest: 5,
      trials: 16,
    });
  });

  test.for([
    [undefined, 2],
    [true, 1],
  ] as const)(
    'runs only as many pairs as its cap holds whole (metered: %s)',
    async ([metered, most], { expect }) => {
      const { seen, runArm } = slowTrials(() => 200);
      const limits = limitsWith({ max_pairs: 4, max_cost_usd: 25, max_trial_cost_usd: 5 });
      const plan = studyOf(4, { limits, ...(metered && { metered }) });
      const { handle } = await start({ plan, jobs: 4, runArm, world: () => ({ cost_estimate_usd: 0.1 }) });
      await handle.result();
      expect(seen.most).toBe(most);
    },
  );

  test('counts the same pairs with any number of jobs, and pays once for a baseline trial that ran ahead', async ({
    expect,
  }) => {
    const registered = studyOf(12, { candidates: [armAt('medium'), armAt('low')] });
    const plan = {
      ...registered,
      terms: { ...registered.terms, opening_pairs: 2, pass_margin: 0.5, solved_margin: 0.6 },
    };
    const world: World = ({ arm, pair }) => ({
      passed: arm !== 'low' || pair !== 2,
      cost_estimate_usd: arm === 'high' ? 10 : 1,
    });
    const { handle, ended } = await start({
      plan,
      jobs: 3,
      world,
      runArm: slowTrials(({ pair }) => (pair % 3) * 40).runArm,
    });
    await handle.result();
    const turns = (trials: Turn[]) => trials.map(({ pair, arm }) => `${pair} ${arm}`);
    expect(turns(countTrials(plan, ended).counted)).toEqual(turns(play(study, plan, world).trials));
    expect(new Set(turns(ended)).size).toBe(ended.length);
  });

  test('lets the other trials end, and grades them, before it parks', async ({ expect }) => {
    const { handle, calls } = await start({
      plan: studyOf(5),
      jobs: 2,
      async runArm({ pair }) {
        await until(() => calls.length >= 6);
        if (pair === 1) throw failure('Parked', [CAUSE]);
        await sleep(2000);
      },
    });
    await expect(handle.result()).rejects.toThrow('failed');
    expect(calls.slice(4).sort()).toEqual(['grade 2', 'runArm 1 medium', 'runArm 2 medium']);
  });
});
