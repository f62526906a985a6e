import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { expect, inject, it } from 'vitest';
import { executables } from '../../../../agents/claude/executables.ts';
import { failureInTrial, proveClient, trialShell } from '../../../../agents/claude/rehearsal/proof.ts';
import { shellQuote } from '../../../../core/text.ts';
import { runBounded } from '../../../../host/system/process.ts';
import { clientTmpOf, openSandbox, withScratch } from '../../../../host/system/sandbox/folders.ts';
import { plantStray } from '../../../../host/system/sandbox/proof.ts';
import { findTasks } from '../../../../host/tasks/find.ts';
import { checkInterpreters } from '../../../../host/tasks/interpreters.ts';
import { makeFolder, writeFiles } from '../../../support/folders.ts';
import { CURRENT_CLIENT } from '../../../support/user.ts';

const arm = { model: 'claude-fable-5-1', effort: null, settings: null, claude_md: null };

/** The real client, behind a wrapper that runs `first`. */
function wrapped(first: string) {
  const claude = `#!/bin/sh\n${first}\nexec ${shellQuote(CURRENT_CLIENT)} "$@"\n`;
  return executables.identify(join(makeFolder({ claude }), 'claude'));
}

it("a trial's temporary folder is its own, and goes with its workspace", async () => {
  const [client, sandbox] = await Promise.all([wrapped(''), openSandbox(makeFolder())]);
  const run = (scratch: string, command: string) => {
    const dir = writeFiles(join(scratch, 'work'), { file: '' });
    const workspace = { dir, env: {}, readable: [], hidden: [], readOnly: [] };
    return failureInTrial(client, command, { arm, sandbox, scratch, workspace });
  };
  const temporary = await withScratch(sandbox, async (first) => {
    expect(await run(first, 'echo x > "$TMPDIR/note" && printf %s "$TMPDIR" > where')).toBeUndefined();
    const note = join(readFileSync(join(first, 'work/where'), 'utf8'), 'note');
    expect(existsSync(note)).toBe(true);
    const peek = `cat "$TMPDIR/note" || cat ${shellQuote(note)}`;
    expect(await withScratch(sandbox, (second) => run(second, peek))).toContain('note');
    return clientTmpOf(first);
  });
  expect(existsSync(temporary)).toBe(false);
});

it('the proof refuses a client that uses another temporary folder', async () => {
  const client = await wrapped(`export CLAUDE_CODE_TMPDIR=${inject('root')}`);
  await expect(proveClient(client, arm, await openSandbox(makeFolder()))).rejects.toThrow(
    'no temporary folder of its own',
  );
});

it("the proof's stray is seen when nothing ends it", async () => {
  const stray = plantStray();
  const options = { cwd: makeFolder(), env: { PATH: '/usr/bin:/bin' }, timeoutMs: 60_000 };
  await runBounded(['sh', '-c', stray.command], options);
  expect(await stray.survived()).toBe(false);

  const command = `${stray.command.replace(/&'$/, "& echo $!'")}; sleep 1`;
  const { stdout } = await runBounded(['sh', '-c', command], { ...options, sweep: false });
  expect(await stray.survived()).toBe(true);
  process.kill(Number.parseInt(stdout));
});

it("an interpreter is tried in a trial's sandbox, once", async () => {
  const project = makeFolder();
  const [sandbox, tasks] = await Promise.all([openSandbox(project), findTasks(['invoice'], project)]);
  const check = async (client: Awaited<ReturnType<typeof wrapped>>) =>
    (await checkInterpreters(tasks, sandbox, trialShell(client, arm.model, sandbox))).causes;
  expect(
    await check(await wrapped('echo BENCHMARK_PYTHON=/nowhere >> "${CLAUDE_ENV_FILE:-/dev/null}"')),
  ).toMatchObject([{ problem: expect.stringContaining("fails in a trial's sandbox") }]);

  const log = join(homedir(), 'starts');
  const client = await wrapped(`[ "$1" = --version ] || echo start >> ${log}`);
  expect([await check(client), await check(client)]).toEqual([[], []]);
  expect(readFileSync(log, 'utf8')).toBe('start\n');
});
