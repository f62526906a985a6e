// The real command line and Seatbelt profile for macOS. Only sandbox-exec itself is stood in for.
import { readFileSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { expect, it, onTestFinished, vi } from 'vitest';
import { stageClient } from '../../../../agents/claude/session/launch.ts';
import { isWithin } from '../../../../host/system/paths.ts';
import { runSandboxed, type SandboxOptions } from '../../../../host/system/sandbox/command.ts';
import { confine } from '../../../../host/system/sandbox/confine.ts';
import {
  clientTmpOf,
  makeScratchFolder,
  openSandbox,
  removeUntrusted,
} from '../../../../host/system/sandbox/folders.ts';
import { probeGraderSandbox } from '../../../../host/system/sandbox/proof.ts';
import { loadTask } from '../../../../host/tasks/find.ts';
import { writeCandidate } from '../../../../host/tasks/making/candidate.ts';
import { checkHealth } from '../../../../host/tasks/making/health.ts';
import { openProject } from '../../../../host/tasks/making/project.ts';
import { makeFolder } from '../../../support/folders.ts';
import { candidateOf, makeRepository } from '../../../support/repositories.ts';
import { clampTask, freeze } from '../../tasks/trials.ts';

vi.mock('../../../../host/system/sandbox/confine.ts', () => ({ confine: vi.fn<typeof confine>() }));
const real = await vi.importActual<{ confine: typeof confine }>('../../../../host/system/sandbox/confine.ts');
const bin = makeFolder({ 'sandbox-exec': '#!/bin/sh\nprintf %s "$2" > "$0.profile"\nshift 2\nexec "$@"\n' });
vi.mocked(confine).mockImplementation(async (command, access) => {
  const confined = await real.confine(command, access, 'darwin');
  expect(confined.command).toMatch(/^\/usr\/bin\/env .* \/usr\/bin\/sandbox-exec -p /);
  return {
    ...confined,
    command: confined.command.replace('/usr/bin/sandbox-exec', join(bin, 'sandbox-exec')),
  };
});

const profile = () => readFileSync(join(bin, 'sandbox-exec.profile'), 'utf8');
/** The last profile's rules that begin with these words. */
const rules = (start: string) =>
  profile()
    .split(/\n(?=\()/)
    .filter((rule) => rule.startsWith(`(${start}`))
    .join('\n');
const subpaths = (start: string) => rules(start).match(/(?<=\(subpath ").*?(?="\))/g) ?? [];

async function run(command: string, options: Partial<SandboxOptions> = {}) {
  const sandbox = await openSandbox(makeFolder());
  const [cwd, temporary] = [makeScratchFolder(sandbox), makeScratchFolder(sandbox)];
  const env = { PATH: sandbox.path, TMPDIR: temporary };
  const all = { cwd, env, writable: [cwd, temporary], timeoutMs: 60_000, ...options };
  return { ...(await runSandboxed(command, sandbox, all)), sandbox, cwd, temporary };
}

it("gives the command the grader's own TMPDIR", async () => {
  const { stdout, temporary } = await run('printenv TMPDIR');
  expect(stdout).toBe(`${temporary}\n`);
});

it('hides the home, the project and other trials, and opens only its own folders and no port', async () => {
  const { sandbox, cwd, temporary } = await run('true');
  expect(profile()).toContain('(deny default');
  for (const path of [
    realpathSync(homedir()),
    sandbox.projectDir,
    sandbox.scratchDir,
    join(clientTmpOf(cwd), '..'),
  ])
    expect(subpaths('deny file-read*').some((folder) => isWithin(folder, path))).toBe(true);
  const writable = subpaths('allow file-write*');
  expect(writable.filter((path) => !path.startsWith('/dev/'))).toEqual([cwd, temporary]);
  expect(rules('allow network')).toBe('');
});

it('is found out by the probe, since the stand-in confines nothing', async () => {
  expect(await probeGraderSandbox(await openSandbox(makeFolder()))).toMatchObject([
    { problem: expect.stringContaining('a hidden file could be read') },
  ]);
});

it.each([true, false])('carries allow_local_ports: %s to the grader and the trial', async (allowed) => {
  const files = clampTask();
  if (allowed) files['tasks/clamp/task.yaml'] += 'allow_local_ports: true\n';
  const { task, sandbox } = await freeze('tasks/clamp', makeFolder(files));
  const scratch = makeScratchFolder(sandbox);
  onTestFinished(() => removeUntrusted(scratch));
  const workspace = await task.createWorkspace(scratch);
  expect(rules('allow network-bind') !== '').toBe(allowed);
  expect(rules('allow network-outbound').includes('localhost:*')).toBe(allowed);
  expect('allow_local_ports' in task).toBe(allowed);

  const arm = { model: 'm', effort: null, settings: null, claude_md: null };
  const staging = { clientPath: 'claude', arm, sandbox, scratch, workspace, maxTurns: 1, scriptedUrl: null };
  expect(stageClient(staging).command.join(' ').includes('"allowLocalBinding":true')).toBe(allowed);
});

it('offers the choice to a suite that may not listen, and copies it into new tasks', async () => {
  const refused = {
    'a.test.mjs': `import test from 'node:test';
test('serves', () => { throw new Error('listen EPERM: operation not permitted 127.0.0.1'); });`,
  };
  const dir = makeRepository(refused);
  const survey = checkHealth(
    await openProject(dir, {}),
    await openSandbox(dir),
    new AbortController().signal,
  );
  await expect(survey).rejects.toMatchObject({
    causes: [
      { remedy: expect.stringMatching(/tasks\/setup.yaml:\n +allow_local_ports: true\n.*every port/) },
    ],
  });

  const chosen = makeRepository({
    ...refused,
    'tasks/setup.yaml': 'runner: node-test\nallow_local_ports: true',
  });
  const project = await openProject(chosen, {});
  const breaks = [{ file: 'a.mjs', from: '1', to: '2' }];
  const candidate = candidateOf({ name: 'a', commit: project.head, tests: ['a.test.mjs'], breaks });
  const folder = makeFolder();
  writeCandidate(
    folder,
    candidate,
    { prompt: 'Mend it.', fails: ['serves'], ignore: [], heldBack: [], isSuiteSlow: false },
    project,
  );
  expect(await loadTask(folder)).toMatchObject({ allow_local_ports: true });
});
