// The user's own set-up in a run: read before the plan is drafted, and frozen with it.
import { agent, type Client } from '../../agents/claude/agent.ts';
import { setupChanges } from '../../agents/claude/setup/changes.ts';
import { textsOf } from '../../agents/claude/setup/choose.ts';
import { InputError } from '../../core/errors.ts';
import { armsOf, type Plan } from '../../core/experiment/plan.ts';
import { hashValue } from '../../core/hash.ts';
import { CanaryTerms } from '../../core/rules/canary/procedure.ts';
import { nameOf, Snapshot } from '../../core/setup/parts.ts';
import { quoteFinder } from '../../core/tasks/making/fairness.ts';
import { readJsonIfPresent } from '../system/files.ts';
import { openSandbox } from '../system/sandbox/folders.ts';
import { linesOfFix } from '../tasks/materials.ts';
import type { RunOptions } from './open.ts';
import { Run } from './run.ts';

export const SETUP_FILE = 'pre-artifacts/setup.json';

export const snapshotOf = (run: Run) => readJsonIfPresent(run.path(SETUP_FILE), Snapshot);

/** How the user's set-up differs from the one that a run tested. No server is started. */
export async function changedSetup(run: Run, client?: Client): Promise<string[]> {
  const [plan, snapshot] = [run.plan(), snapshotOf(run)];
  if (!plan || !snapshot) return [];
  const asking = { client, projectDir: run.projectDir, model: plan.baseline.model };
  const { parts: now } = await agent.presentParts(asking, snapshot.has_hooks);
  // A canary that has yet to end checks a candidate that may have been applied.
  const winner = run.status().summary?.approved ?? CanaryTerms.safeParse(plan.terms).data?.candidate;
  const approved = plan.candidates.find(({ name }) => name === winner);
  return setupChanges(snapshot, now, armsOf(plan), approved);
}

/** Stands for which parts each arm has. Undefined if none has a set-up. */
export function partsHash(plan: Plan): string | undefined {
  const names = armsOf(plan).map(({ setup }) =>
    setup?.parts
      .filter(({ kind }) => kind !== 'memory')
      .map(({ kind, name }) => `${kind} ${name}`)
      .sort(),
  );
  return names.some(Boolean) ? hashValue(names) : undefined;
}

/** A note on this project may quote a short line. A skill shares many such lines with any code by chance. */
const SHORTEST_LINE = { inNotes: 12, elsewhere: 24 };

/** Adds the set-up to an experiment that asks for it, and takes out each task whose fix the set-up gives away. */
export async function withOwnSetup<Options extends Pick<RunOptions, 'projectDir' | 'loaded' | 'cites'>>(
  options: Options,
  known: Omit<Parameters<typeof agent.readSetup>[2], 'earlier'> = {},
): Promise<Options> {
  const { projectDir, loaded, cites } = options;
  const { baseline, candidates } = loaded.experiment;
  // A run that builds on another takes that run's text.
  if (!cites) await agent.refuseKeys([baseline, ...candidates], projectDir);
  if (![baseline, ...candidates].some(({ setup }) => setup === 'mine')) return options;
  const cited = cites ? new Run(projectDir, cites) : undefined;
  const [change] = cited ? await changedSetup(cited, known.client) : [];
  if (change) {
    throw new InputError({
      problem: `Since ${cites}, ${change}, so more trials on the old one would say nothing of your work now.`,
      remedy: `Undo the change, or test the new set-up with \`calibrate run ${loaded.name}\`.`,
    });
  }
  const [citedPlan, citedSnapshot] = [cited?.plan(), cited && snapshotOf(cited)];
  const earlier = citedPlan &&
    citedSnapshot && { snapshot: citedSnapshot, arms: armsOf(citedPlan), version: citedPlan.client_version };
  const { snapshot, setups } = await agent.readSetup(
    await openSandbox(projectDir),
    [baseline, ...candidates],
    { ...known, earlier },
  );

  const readable = textsOf(snapshot).map(({ part, text, isNotes }) => ({
    part,
    quotes: quoteFinder(text, isNotes ? SHORTEST_LINE.inNotes : SHORTEST_LINE.elsewhere),
  }));
  const tasksLeftOut: { name: string; quoted_by: string }[] = [];
  for (const { name, dir } of loaded.tasks.filter(({ graded }) => graded)) {
    const lines = await linesOfFix(dir, projectDir);
    const quoting = readable.find(({ quotes }) => lines.some(quotes));
    if (quoting) tasksLeftOut.push({ name, quoted_by: nameOf(quoting.part) });
  }
  const tasks = loaded.tasks.filter(({ name }) => !tasksLeftOut.some((task) => task.name === name));
  const [first] = tasksLeftOut;
  if (first && tasks.length === 0) {
    throw new InputError({
      problem: `Your set-up quotes the fix of every task, as ${first.quoted_by} does that of ${first.name}.`,
      remedy: 'Choose other tasks, or take those lines out.',
    });
  }
  return { ...options, loaded: { ...loaded, tasks, setup: { snapshot, setups, tasksLeftOut } } };
}
