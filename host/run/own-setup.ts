// The user's own set-up in a run: read before the plan is drafted, and frozen with it.
import type { KnownSetup } from '../../agents/agent.ts';
import { InputError } from '../../core/errors.ts';
import { agentOf, byAgent, type AgentName } from '../../core/experiment/agents.ts';
import { Arm } from '../../core/experiment/arm.ts';
import { ArmSetup } from '../../core/experiment/parts/setup.ts';
import { armsOf, type Plan } from '../../core/experiment/plan.ts';
import { hashValue } from '../../core/hash.ts';
import { withChanges } from '../../core/setup/changes.ts';
import { nameOf, Snapshot, textsOf } from '../../core/setup/parts.ts';
import { quoteFinder } from '../../core/tasks/making/fairness.ts';
import { maskKeys } from '../system/keys.ts';
import { openSandbox } from '../system/sandbox/folders.ts';
import { linesOfFix } from '../tasks/materials.ts';
import { earlierArm, editedSetup, partChanges, snapshotOf } from './edits.ts';
import type { RunOptions } from './open.ts';
import { Run } from './run.ts';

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
export async function withOwnSetup<
  Options extends Pick<RunOptions, 'agents' | 'projectDir' | 'loaded' | 'buildsOn' | 'rule'>,
>(options: Options, known: Omit<KnownSetup, 'earlier'> = {}): Promise<Options> {
  const { agents, projectDir, loaded, buildsOn, rule } = options;
  const { baseline, candidates } = loaded.experiment;
  const earlierRun = buildsOn ? new Run(projectDir, buildsOn) : undefined;
  for (const arm of [baseline, ...candidates])
    if (!earlierArm(earlierRun?.results(), arm.name, rule))
      await refuseKeys(agents.of(arm).readArm(arm, projectDir));
  if (![baseline, ...candidates].some(({ setup }) => setup === 'mine')) return options;
  const [edit] = earlierRun ? await editedSetup(agents, earlierRun, known.client) : [];
  if (edit && (rule !== 'canary' || edit.isAboutVerdict)) {
    throw new InputError({
      problem: `Since ${buildsOn}, ${edit.text}, so more trials on the old one would say nothing of your work now.`,
      remedy: `Undo the change, or test the new set-up with \`calibrate run ${loaded.name}\`.`,
    });
  }
  const sandbox = await openSandbox(projectDir);
  const snapshots = new Map<AgentName, Snapshot>();
  const setups = new Map<string, ArmSetup>();
  for (const arms of byAgent([baseline, ...candidates])) {
    const [first] = arms;
    if (!arms.some(({ setup }) => setup === 'mine')) continue;
    const [plan, snapshot] = [earlierRun?.plan(), earlierRun && snapshotOf(earlierRun, first)];
    let earlier = plan && snapshot && { snapshot, arms: armsOf(plan), version: plan.client_version };
    const client = first === baseline ? known.client : known.armClients?.get(first.name);
    if (edit && earlier && earlierRun) {
      const whole = { ...first, without: undefined, hooks: earlier.snapshot.has_hooks };
      const now = (await agents.of(first).readSetup(sandbox, [whole], { ...known, client })).snapshot;
      const changes = partChanges(agents, earlierRun, first, now.parts);
      earlier = { ...earlier, snapshot: withChanges(earlier.snapshot, now, changes), arms: [] };
    }
    const read = await agents.of(first).readSetup(sandbox, arms, { ...known, client, earlier });
    snapshots.set(agentOf(first), read.snapshot);
    for (const [name, share] of read.setups) setups.set(name, share);
  }

  const readable = [...snapshots.values()].flatMap(textsOf).map(({ part, text, isNotes }) => ({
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
  return { ...options, loaded: { ...loaded, tasks, setup: { snapshots, setups, tasksLeftOut } } };
}

/** An arm's text is stored with the run and must be the very text that `apply` would leave, so no key can be taken out. */
async function refuseKeys({ claude_md }: Arm): Promise<void> {
  if (!claude_md || (await maskKeys(claude_md.text)) === claude_md.text) return;
  throw new InputError({
    problem: `${claude_md.source}, or a file that it imports, holds a key or a password, which would be copied into the run's evidence.`,
    remedy: 'Move it into a variable, or name a copy without it as claude_md.source.',
  });
}
