import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { explain, ExplainedError, type Cause } from '../../core/errors.ts';
import { lastWords } from '../../core/tasks/judge.ts';
import { runSandboxed } from '../system/sandbox/command.ts';
import { withScratch, type Sandbox } from '../system/sandbox/folders.ts';
import { proofKey, proveGraderSandbox, proveOnce, type TrialShell } from '../system/sandbox/proof.ts';
import { readDefinition } from './definition.ts';
import type { Dependency, Setup } from './dependencies/dependency.ts';
import { attachDependencies, findDependencies } from './dependencies/index.ts';
import type { Task } from './task.ts';

/** Whether the interpreters that these tasks need are installed, and work in the grader's sandbox and a trial's. */
export async function checkInterpreters(
  tasks: Task[],
  sandbox: Sandbox,
  shell?: TrialShell,
): Promise<{ pythonVersion: string | null; causes: Cause[] }> {
  const setups = new Map<string, Setup>();
  for (const task of tasks) {
    const { spec } = await readDefinition(task.dir);
    if (spec)
      setups.set(
        JSON.stringify([
          spec.runner,
          spec.command,
          spec.build,
          spec.before_tests,
          spec.directory,
          spec.dependencies,
          !spec.commit,
        ]),
        spec,
      );
  }
  let pythonVersion: string | null = null;
  const causes = new Map<string, Cause>();
  for (const setup of setups.values()) {
    try {
      const dependencies = await findDependencies(setup, [], sandbox);
      pythonVersion ??= dependencies.find((dependency) => dependency.pythonVersion)?.pythonVersion ?? null;
      await proveGraderSandbox(sandbox);
      await probeGrader(dependencies, sandbox);
      if (shell) await probeTrial(dependencies, sandbox, shell);
    } catch (error) {
      for (const cause of explain(error).causes) causes.set(cause.problem, cause);
    }
  }
  return { pythonVersion, causes: [...causes.values()] };
}

const commandOf = (dependencies: Dependency[]) =>
  dependencies.flatMap(({ probe }) => probe ?? []).join(' && ');

function probeGrader(dependencies: Dependency[], sandbox: Sandbox): Promise<void> {
  const command = commandOf(dependencies);
  return withScratch(sandbox, async (cwd) => {
    const { env, ...access } = attachDependencies(dependencies, sandbox, cwd, cwd);
    const options = {
      ...access,
      env: { ...env, HOME: cwd },
      cwd,
      writable: [cwd],
      timeoutMs: 30_000,
    };
    const { exitCode, stderr } = await runSandboxed(command, sandbox, options);
    if (exitCode !== 0) throw doesNotStart(command, 'the sandbox', stderr);
  });
}

/** Cached, since it takes a start of the client. */
async function probeTrial(dependencies: Dependency[], sandbox: Sandbox, shell: TrialShell): Promise<void> {
  const command = commandOf(dependencies);
  if (!command) return;
  const needs = dependencies.map(({ readable = [], hidden = [], pythonVersion = '' }) => [
    readable,
    hidden,
    pythonVersion,
  ]);
  await proveOnce([shell.build, `interpreter-${proofKey(sandbox, [command, needs])}`], () =>
    withScratch(sandbox, async (scratch) => {
      const dir = join(scratch, 'work');
      mkdirSync(dir);
      const workspace = { ...attachDependencies(dependencies, sandbox, dir, dir), dir, readOnly: [] };
      const failure = await shell.failureOf(command, scratch, workspace);
      if (failure !== undefined) throw doesNotStart(command, "a trial's sandbox", failure);
    }),
  );
}

function doesNotStart(command: string, where: string, output: string): ExplainedError {
  return new ExplainedError({
    problem: `\`${command}\` fails in ${where}, which hides the home folder.${lastWords({ output })}`,
    remedy: 'Put an interpreter first on PATH that is installed in a folder of its own.',
  });
}
