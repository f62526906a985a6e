import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { execaSync } from 'execa';
import { expect, it } from 'vitest';
import { makeScratchFolder, openSandbox } from '../../../host/system/sandbox/folders.ts';
import { findTasks } from '../../../host/tasks/find.ts';
import { checkInterpreters } from '../../../host/tasks/interpreters.ts';
import { makeFolder, writeFiles } from '../../support/folders.ts';
import { clampTask, freeze, runInWorkspace } from './trials.ts';

async function check(entry: string, path: (usual: string) => string) {
  const project = makeFolder(clampTask());
  const sandbox = await openSandbox(project);
  return checkInterpreters(await findTasks([entry], project), { ...sandbox, path: path(sandbox.path) });
}
const withPython = (script: string) => (usual: string) => makeFolder({ python3: script }) + delimiter + usual;

it('asks for Python only where a task needs it', async () => {
  expect(await check('tasks/clamp', () => '/nowhere')).toEqual({ pythonVersion: null, causes: [] });
  expect((await check('invoice', () => '/nowhere')).causes).toMatchObject([
    { problem: 'Python 3.9 or later is needed, and python3 was not found.' },
  ]);
});

it('names a Python that is too old, or that does not run', async () => {
  const old = withPython(
    `#!/bin/sh\nPATH='${process.env['PATH']}' python3 "$@" | sed 's/"version": "[^"]*"/"version": "3.8.10"/'`,
  );
  expect((await check('invoice', old)).causes[0]?.problem).toMatch(/is Python 3.8.10/);
  expect((await check('invoice', withPython('#!/bin/sh\nexit 127'))).causes[0]?.problem).toMatch(
    /does not run/,
  );
});

it('sees through a shim to an interpreter under the hidden home', async () => {
  const real = join(homedir(), '.versions/3');
  execaSync('python3', ['-m', 'venv', '--without-pip', real]);
  writeFiles(homedir(), { '.shims/python3': `#!/bin/sh\nexec ${real}/bin/python "$@"` });
  expect(await check('invoice', (usual) => join(homedir(), '.shims') + delimiter + usual)).toEqual({
    pythonVersion: expect.stringMatching(/^3\.\d+\.\d+$/),
    causes: [],
  });
});

it('does not show the home for the sake of an environment made right in it', async () => {
  execaSync('python3', ['-m', 'venv', '--without-pip', homedir()]);
  writeFiles(homedir(), { 'diary.txt': 'private' });
  const frozen = await freeze('invoice');
  frozen.sandbox.path = join(homedir(), 'bin') + delimiter + frozen.sandbox.path;
  const workspace = await frozen.task.createWorkspace(makeScratchFolder(frozen.sandbox));
  const command = `"$BENCHMARK_PYTHON" -c 'import sys; print(sys.prefix)'; cat ${homedir()}/diary.txt`;
  expect(await runInWorkspace(command, workspace, frozen.sandbox)).toMatchObject({
    stdout: `${homedir()}\n`,
    exitCode: 1,
  });
});
