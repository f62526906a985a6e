import { cpSync, existsSync, readFileSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { MockActivityEnvironment } from '@temporalio/testing';
import { DefaultLogger } from '@temporalio/worker';
import { expect, onTestFinished, test, vi } from 'vitest';
import * as z from 'zod';
import { gate } from '../../../activities/run/wrapper.ts';
import { ExplainedError } from '../../../core/errors.ts';
import type { Question } from '../../../core/run/combined.ts';
import { evidenceLeftovers } from '../../../features/clean/evidence.ts';
import { storeQuestion } from '../../../host/machine/combined.ts';
import { assignedRuns, assignToWorker } from '../../../host/machine/worker.ts';
import { RunContext } from '../../../host/run/context.ts';
import { loadExperiment } from '../../../host/run/experiments.ts';
import { parkRun } from '../../../host/run/mirror.ts';
import { openRun } from '../../../host/run/open.ts';
import { rememberProject } from '../../../host/run/projects.ts';
import { Run } from '../../../host/run/run.ts';
import { logForTemporal, temporalLogPath } from '../../../worker/runtime.ts';
import { agents } from '../../support/agents.ts';
import { makeFolder, writeFiles } from '../../support/folders.ts';
import { oneTask } from '../tasks/trials.ts';

async function newRun(): Promise<Run> {
  const projectDir = makeFolder();
  const loaded = await loadExperiment(projectDir, 'quick');
  return openRun({ projectDir, loaded, agents, machine: 'imac', rehearsal: false, origin: 'command' });
}

test.each([
  [
    'a passing I/O error is left to the retry policy',
    Object.assign(new Error('i/o error'), { code: 'EIO' }),
    false,
  ],
  ['a named cause parks', new ExplainedError({ problem: 'No login.', remedy: 'Sign in.' }), true],
])('in a gate, %s', async (_claim, error, nonRetryable) => {
  const run = await newRun();
  const hosting = {
    context: new RunContext(run, agents),
    inFlight: new Map(),
    faults: new Map(),
    pause() {},
  };
  const activity = gate(hosting, z.object({ runId: z.string() }), () => Promise.reject(error));
  const environment = new MockActivityEnvironment(
    {
      workflowExecution: { workflowId: `imac:${run.id}`, runId: '' },
    },
    { logger: new DefaultLogger('ERROR') },
  );
  await expect(environment.run(activity, { runId: run.id })).rejects.toMatchObject({ nonRetryable });
});

test('root is refused a task whose PostgreSQL the model could not start, and nobody else is', async () => {
  const run = await newRun();
  const files = oneTask();
  const yaml = files['task/task.yaml']!.replace(
    'runner:',
    'before_tests: "start-postgres $TEST_PORT app", runner:',
  );
  writeFiles(run.path('pre-artifacts', 'tasks'), { ...files, 'task/task.yaml': yaml });
  onTestFinished(() => void vi.restoreAllMocks());
  const getuid = vi.spyOn(process, 'getuid').mockReturnValue(0);
  await expect(new RunContext(run, agents).prove('task')).rejects.toThrow(/as an ordinary user/);
  getuid.mockReturnValue(501);
  expect((await new RunContext(run, agents).task('task')).obstacle).toBeUndefined();
});

test('a run is live only while its lock is held', async () => {
  const run = await newRun();
  const lock = await run.own();
  run.send({ type: 'start', owner: { kind: 'command' } });
  const seen = new Run(run.projectDir, run.id);
  expect([seen.state(), await seen.own()]).toEqual(['running', undefined]);
  lock?.release();
  expect(seen.state()).toBe('paused');
});

test('nothing is made again where a project used to be', async () => {
  const run = await newRun();
  run.send({ type: 'start', owner: { kind: 'command' } });
  run.status();
  renameSync(run.projectDir, `${run.projectDir}-moved`);
  run.announce('grade');
  expect(run.state()).toBe('paused');
  expect(() => parkRun(run, [])).toThrow('in its new place');
  expect(existsSync(run.projectDir)).toBe(false);
});

test("the SDK's errors go to a log, which is named once they persist", () => {
  const written = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers().restoreAllMocks());
  vi.advanceTimersByTime(3_600_000); // Past any trouble that an earlier test had in this process.
  logForTemporal('ERROR', 'Poll failed');
  expect(written).not.toHaveBeenCalled();
  vi.advanceTimersByTime(11_000);
  logForTemporal('ERROR', 'Poll failed again');
  expect(written).toHaveBeenCalledWith(expect.stringContaining(temporalLogPath()));
  expect(readFileSync(temporalLogPath(), 'utf8')).toMatch(/Poll failed[^]*Poll failed again/);
});

test('clean --evidence takes the folder of a run on several machines', async () => {
  const projectDir = makeFolder();
  const question: Question = {
    format: 1,
    run_id: 'all-quick-1',
    ref: { project: 'shop', experiment: 'quick', hash: '0'.repeat(64) },
    machines: ['imac'],
    rehearsal: false,
    created_at: new Date().toISOString(),
    candidates: ['medium'],
    fallback: 'KEEP_HIGH',
  };
  storeQuestion(projectDir, question);
  for (const leftover of await evidenceLeftovers(projectDir, ['all-quick-1'])) await leftover.remove();
  expect(existsSync(join(projectDir, 'results', 'all-quick-1'))).toBe(false);
});

test('a worker takes up the run that was assigned to it, and never a copy', async () => {
  const run = await newRun();
  assignToWorker(run, null);
  const copy = makeFolder();
  cpSync(run.projectDir, copy, { recursive: true });
  rememberProject(copy);
  expect(assignedRuns().map(({ projectDir }) => projectDir)).toEqual([run.projectDir]);
});

test('what failed to open is tried again', async () => {
  const context = new RunContext(await newRun(), agents);
  await expect(context.once('task', () => Promise.reject(new Error('i/o error')))).rejects.toThrow(
    'i/o error',
  );
  expect(await context.once('task', async () => 'opened')).toBe('opened');
  expect(await context.once('task', async () => 'again')).toBe('opened');
});
