import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { explain, ExplainedError, type Cause } from '../../core/errors.ts';
import { lastWords } from '../../core/tasks/judge.ts';
import type { Client } from '../claude/locate.ts';
import { failureInTrial } from '../rehearsal/proof.ts';
import { proofKey, proveGraderSandbox, proveOnce } from '../sandbox/probe.ts';
import { runSandboxed } from '../sandbox/sandbox.ts';
import { withScratch } from '../sandbox/scratch.ts';
import type { Site } from '../site.ts';
import { readDefinition } from './definition.ts';
import { equip, findProvisions } from './provisions/index.ts';
import type { Provision, Setup } from './provisions/provision.ts';
import type { Task } from './task.ts';

/** The client whose sandbox trials will run in, and a model that it knows. */
interface Prober {
  client: Client;
  model: string;
  signal?: AbortSignal | undefined;
}

/** Whether the interpreters that these tasks need are installed, and work in the grader's sandbox and a trial's. */
export async function checkInterpreters(
  tasks: Task[],
  site: Site,
  prober?: Prober,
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
      await proveGraderSandbox(site);
      await probeGrader(provisions, site);
      if (prober) await probeTrial(provisions, site, prober);
    } catch (error) {
      for (const cause of explain(error).causes) causes.set(cause.problem, cause);
    }
  }
  return { pythonVersion, causes: [...causes.values()] };
}

const commandOf = (provisions: Provision[]) => provisions.flatMap(({ probe }) => probe ?? []).join(' && ');

function probeGrader(provisions: Provision[], site: Site): Promise<void> {
  const command = commandOf(provisions);
  return withScratch(site, async (cwd) => {
    const options = { ...equip(provisions, site, cwd), cwd, writable: [cwd], timeoutMs: 30_000 };
    const { exitCode, stderr } = await runSandboxed(command, site, options);
    if (exitCode !== 0) throw doesNotStart(command, 'the sandbox', stderr);
  });
}

/** Cached, since it takes a start of the client. */
async function probeTrial(
  provisions: Provision[],
  site: Site,
  { client, model, signal }: Prober,
): Promise<void> {
  const command = commandOf(provisions);
  if (!command) return;
  const needs = provisions.map(({ readable = [], hidden = [], pythonVersion = '' }) => [
    readable,
    hidden,
    pythonVersion,
  ]);
  await proveOnce([client.build, `interpreter-${proofKey(site, [command, needs])}`], () =>
    withScratch(site, async (scratch) => {
      const dir = join(scratch, 'work');
      mkdirSync(dir);
      const workspace = { ...equip(provisions, site, dir), dir, readOnly: [] };
      const arm = { model, effort: null, settings: null, claude_md: null };
      const failure = await failureInTrial(client, command, { arm, site, scratch, workspace }, signal);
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
