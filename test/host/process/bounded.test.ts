import { randomUUID } from 'node:crypto';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { runBounded } from '../../../host/process/bounded.ts';
import { makeFolder, writeFiles } from '../../support/folders.ts';

const shell = (script: string, limits = {}) =>
  runBounded(['sh', '-c', script], {
    cwd: makeFolder(),
    env: { PATH: process.env['PATH']! },
    timeoutMs: 60_000,
    ...limits,
  });

test('a command gives its output and exit code', async () => {
  expect(await shell('cat; echo err >&2; exit 3', { input: 'in' })).toEqual({
    exitCode: 3,
    limitReached: null,
    stdout: 'in',
    stderr: 'err\n',
  });
});

test('a command that ignores SIGTERM ends at the time limit', async () => {
  expect(await shell('trap "" TERM; sleep 100', { timeoutMs: 200 })).toMatchObject({
    exitCode: null,
    limitReached: 'time',
  });
});

test('time asleep does not count towards the limit', async () => {
  const cwd = makeFolder();
  const running = shell('until [ -e awake ]; do sleep 0.1; done', { cwd, timeoutMs: 4000 });
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 4100);
  writeFiles(cwd, { awake: '' });
  expect(await running).toMatchObject({ exitCode: 0, limitReached: null });
});

test('endless output ends at the output limit', async () => {
  const { limitReached, stdout } = await shell('yes', { maxOutputBytes: 100_000 });
  expect(limitReached).toBe('output');
  expect(stdout.length).toBeLessThanOrEqual(100_000);
});

test('a descendant in a session of its own does not outlive the command', async () => {
  const name = randomUUID();
  const { stdout } = await shell(
    `python3 -c 'import subprocess; subprocess.Popen(["sh", "-c", "sleep 100; :", "${name}"], start_new_session=True); print("left")'`,
  );
  expect(stdout).toBe('left\n');
  expect((await execa('ps', ['axww', '-o', 'command='])).stdout).not.toContain(name);
});
