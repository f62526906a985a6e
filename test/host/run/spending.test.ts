import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { loadExperiment } from '../../../host/run/experiments.ts';
import { openRun } from '../../../host/run/open.ts';
import type { Run } from '../../../host/run/run.ts';
import {
  acquireJobSlot,
  jobsOf,
  allowanceWait,
  Spending,
  withoutWaivers,
} from '../../../host/run/spending.ts';
import type { Attempt } from '../../../host/run/trial-files.ts';
import { agents } from '../../support/agents.ts';
import { makeFolder } from '../../support/folders.ts';
import { registerStudy } from '../../support/studies.ts';

const HOUR_MS = 3_600_000;
const plan = registerStudy();

async function newRun() {
  const projectDir = makeFolder();
  const loaded = await loadExperiment(projectDir, 'quick');
  const run = await openRun({
    projectDir,
    loaded,
    agents,
    machine: 'imac',
    rehearsal: false,
    origin: 'command',
  });
  run.writeJson('pre-artifacts/plan.json', plan);
  return run;
}

function spendingOf(run: Run, ...attempts: object[]): Spending {
  const spending = new Spending(run);
  spending.total(plan.limits);
  for (const attempt of attempts)
    spending.add({ started_at: run.record().created_at, resets_at_ms: null, ...attempt } as Attempt);
  return spending;
}

const costing = (cost_estimate_usd: number | null) => ({ usage: { cost_estimate_usd, model_calls: 3 } });

test.each([1, 3])('a user has %i slots for paid trials, whichever runs ask', async (jobs) => {
  const [one, other] = [await newRun(), await newRun()];
  for (const run of [one, other]) run.send({ type: 'ask', asked: { jobs } });
  const [first, ...others] = await Promise.all(
    Array.from({ length: jobs }, () => acquireJobSlot(jobsOf(one))),
  );
  const next = acquireJobSlot(jobsOf(other));
  expect(await Promise.race([next, sleep(150, 'waiting')])).toBe('waiting');
  first?.release();
  for (const lock of [await next, ...others]) lock!.release();
});

test('an attempt that gave no result is charged its last known cost, but at least the dearest, or else its cap', async () => {
  const run = await newRun();
  const spent = (...attempts: object[]) => spendingOf(run, ...attempts).total(plan.limits).spentUsd;
  expect(spent(costing(3), { ...costing(null), cost_at_least_usd: 4.5 })).toBe(7.5);
  expect(spent(costing(3), costing(null))).toBe(6);
  expect(spent(costing(null))).toBe(plan.limits.max_trial_cost_usd);
});

test('a waiver of the reserve ends when the window that it was given for resets', async () => {
  const run = await newRun();
  const week = (hoursLeft: number) => [
    { name: 'seven day', used: 0.9, resetsAtMs: Date.now() + hoursLeft * HOUR_MS, isWeekly: true },
  ];
  const waits = (hoursLeft: number) => Boolean(allowanceWait(run, plan, spendingOf(run), week(hoursLeft)));
  expect(waits(1)).toBe(true);
  run.send({ type: 'ask', asked: { reserve_percent: 100 } });
  expect([waits(1), waits(1)]).toEqual([false, false]);
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 2 * HOUR_MS });
  onTestFinished(() => void vi.useRealTimers());
  expect(waits(100)).toBe(true);
});

test('--reserve 100 tries again after a limit that was met before it, and waits for one that is met since', async () => {
  const run = await newRun();
  const limit = { ...costing(1), resets_at_ms: Date.now() + HOUR_MS };
  await sleep(2);
  run.send({ type: 'ask', asked: { reserve_percent: 100 } });
  expect(allowanceWait(run, plan, spendingOf(run, limit), [])).toBeUndefined();
  const since = spendingOf(run, { ...limit, started_at: new Date().toISOString() });
  expect(allowanceWait(run, plan, since, [])).toMatchObject({ untilMs: limit.resets_at_ms });
});

test('whoever takes a run up again inherits a lower reserve, and no waiver', async () => {
  const run = await newRun();
  run.send({ type: 'ask', asked: { reserve_percent: 100, credits_enabled: true } });
  expect(withoutWaivers(run)).toEqual({ reserve_percent: null, credits_enabled: false });
  run.send({ type: 'ask', asked: { reserve_percent: 50 } });
  expect(withoutWaivers(run).reserve_percent).toBe(50);
});
