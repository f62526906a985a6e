import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { runBounded } from '../../../host/system/process.ts';
import { makeFolder, writeFiles } from '../../support/folders.ts';
import { until } from '../../support/machine.ts';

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

const isAlive = async (pid: unknown) =>
  /^\s*[^Z\s]/.test((await execa('ps', ['-o', 'stat=', '-p', String(pid)], { reject: false })).stdout);

test('nor does one with no environment and no inherited descriptor', async () => {
  const { stdout } = await shell(
    `mkdir deep; python3 -c 'from subprocess import *; print(Popen(["/bin/sleep", "100"], cwd="deep", env={}, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL, start_new_session=True).pid)'`,
  );
  expect(stdout).toMatch(/^\d+\n$/);
  expect(await isAlive(stdout.trim())).toBe(false);
});

test("the user's own process in the folder is spared, and so is another command's", async () => {
  const [cwd, elsewhere] = [makeFolder(), makeFolder()];
  const wait = 'touch started; until [ -e done ]; do sleep 0.1; done';
  const [running, neighbour] = [shell(wait, { cwd }), shell(wait, { cwd: elsewhere })];
  await until(() => [cwd, elsewhere].every((folder) => existsSync(join(folder, 'started'))));
  const editor = execa('/bin/sleep', ['100'], { cwd, detached: true, reject: false });
  onTestFinished(() => void editor.kill());
  writeFiles(cwd, { done: '' });
  await running;
  expect(await isAlive(editor.pid)).toBe(true);
  writeFiles(elsewhere, { done: '' });
  expect(await neighbour).toMatchObject({ exitCode: 0 });
});
