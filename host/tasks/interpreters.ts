import { explain, ExplainedError, type Cause } from '../../core/errors.ts';
import { lastWords } from '../../core/tasks/judge.ts';
import { runSandboxed } from '../sandbox/sandbox.ts';
import { withScratch } from '../sandbox/scratch.ts';
import type { Site } from '../site.ts';
import { readDefinition } from './definition.ts';
import { equip, findProvisions } from './provisions/index.ts';
import type { Provision, Setup } from './provisions/provision.ts';
import type { Task } from './task.ts';

/** Whether the interpreters that these tasks need are installed, and work inside the grader's sandbox. */
export async function checkInterpreters(
  tasks: Task[],
  site: Site,
): Promise<{ pythonVersion: string | null; causes: Cause[] }> {
  const setups = new Map<string, Setup>();
  for (const task of tasks) {
    const { spec } = await readDefinition(task.dir);
    if (spec)
      setups.set(
        JSON.stringify([spec.runner, spec.command, spec.directory, spec.dependencies, !spec.commit]),
        spec,
      );
  }
  let pythonVersion: string | null = null;
  const causes = new Map<string, Cause>();
  for (const setup of setups.values()) {
    try {
      const provisions = await findProvisions(setup, [], site);
      pythonVersion ??= provisions.find((provision) => provision.pythonVersion)?.pythonVersion ?? null;
      await probe(provisions, site);
    } catch (error) {
      for (const cause of explain(error).causes) causes.set(cause.problem, cause);
    }
  }
  return { pythonVersion, causes: [...causes.values()] };
}

function probe(provisions: Provision[], site: Site): Promise<void> {
  const command = provisions.flatMap((provision) => provision.probe ?? []).join(' && ');
  return withScratch(site, async (cwd) => {
    const options = { ...equip(provisions, site, cwd), cwd, writable: [cwd], timeoutMs: 30_000 };
    const { exitCode, stderr } = await runSandboxed(command, site, options);
    if (exitCode === 0) return;
    throw new ExplainedError({
      problem: `\`${command}\` fails in the sandbox, which hides the home folder.${lastWords({ output: stderr })}`,
      remedy: 'Put an interpreter first on PATH that is installed in a folder of its own.',
    });
  });
}
