import { isDeepStrictEqual } from 'node:util';
import { ExplainedError } from '../../core/errors.ts';
import type { Arm } from '../../core/experiment/plan.ts';
import { hookCommands } from '../../core/experiment/settings.ts';
import { isMapping } from '../../core/input/tidy.ts';
import { isInForce, swapItems, valueAt, type Change, type Settings } from './settings-file.ts';

export type Scope = 'project' | 'user';

/** The arms of a verdict, each with the model that the client resolved for it. */
export interface Switch {
  baseline: Arm;
  candidate: Arm;
}

type Wanted = Omit<Change, 'before'>;

/** What has to change in a settings file to turn the baseline into the candidate. */
export function changesFor(arms: Switch, settings: Settings, scope: Scope): Change[] {
  const { baseline, candidate } = arms;
  const model = baseline.model === candidate.model ? [] : [{ path: ['model'], after: candidate.model }];
  return [...model, ...effortKeys(arms, settings, scope), ...plainKeys(arms), ...hookLists(arms, settings)]
    .filter((change) => !isInForce(settings, change))
    .map((change) => ({ ...change, before: valueAt(settings, change.path) }));
}

/** The hooks and keys that the candidate does without and that no change takes out, since they are set elsewhere or otherwise. */
export function leftInPlace({ baseline, candidate }: Switch, changes: Change[]): string[] {
  const commandsIn = (side: 'before' | 'after') => JSON.stringify(changes.map((change) => change[side]));
  const isTakenOut = (command: string) =>
    commandsIn('before').includes(JSON.stringify(command)) &&
    !commandsIn('after').includes(JSON.stringify(command));
  const kept = hookCommands(candidate.settings);
  const hooks = hookCommands(baseline.settings).filter(
    (command) => !kept.includes(command) && !isTakenOut(command),
  );
  const keys = Object.keys(baseline.settings ?? {}).filter(
    (key) =>
      key !== 'hooks' &&
      candidate.settings?.[key] === undefined &&
      !changes.some(({ path }) => path[0] === key),
  );
  return [...hooks.map((command) => `the hook ${command}`), ...keys];
}

/** What the user must do to a CLAUDE.md where `apply` cannot make the edit. */
export function stepsByHand({ baseline, candidate }: Switch): string[] {
  const [from, to] = [baseline.claude_md, candidate.claude_md];
  if (from?.text === to?.text) return [];
  if (!to) return [`Stop using ${from?.source}.`];
  const sameFile = from?.source === to.source;
  const dropped = sameFile ? from.drop : [];
  return [
    ...(sameFile ? [] : [`Use ${to.source} as your CLAUDE.md.`]),
    ...to.drop.filter((s) => !dropped.includes(s)).map((s) => `Delete "${s}" from ${to.source}.`),
    ...dropped.filter((s) => !to.drop.includes(s)).map((s) => `Keep "${s}" in ${to.source}.`),
  ];
}

function effortKeys({ baseline, candidate }: Switch, settings: Settings, scope: Scope): Wanted[] {
  const { effort, model } = candidate;
  if (effort === null || (effort === baseline.effort && model === baseline.model)) return [];
  if (effort === 'max') {
    throw new ExplainedError({
      problem: 'Claude Code does not take max effort from a settings file.',
      remedy: 'Start it with `claude --effort max`.',
    });
  }
  // A model's own key outranks the general one, and in user settings newer models heed no other.
  const ownKey = ['modelSettings', model.replace(/\[.*\]$/, ''), 'effortLevel'];
  const needsOwnKey = scope === 'user' || valueAt(settings, ownKey) !== undefined;
  return [['effortLevel'], ...(needsOwnKey ? [ownKey] : [])].map((path) => ({ path, after: effort }));
}

function plainKeys({ baseline, candidate }: Switch): Wanted[] {
  return Object.keys({ ...baseline.settings, ...candidate.settings })
    .filter((key) => key !== 'hooks' && baseline.settings?.[key] !== candidate.settings?.[key])
    .map((key) => ({ path: [key], after: candidate.settings?.[key] }));
}

/** The user's other hooks stay. */
function hookLists({ baseline, candidate }: Switch, settings: Settings): Wanted[] {
  const hooksOf = (source: Settings | null) => (isMapping(source?.['hooks']) ? source['hooks'] : {});
  return Object.keys({ ...hooksOf(baseline.settings), ...hooksOf(candidate.settings) }).flatMap((event) => {
    const groupsOf = (source: Settings | null): unknown[] => [hooksOf(source)[event] ?? []].flat();
    const [from, to, present] = [
      groupsOf(baseline.settings),
      groupsOf(candidate.settings),
      groupsOf(settings),
    ];
    const after = swapItems(present, from, to);
    return isDeepStrictEqual(after, present) ? [] : [{ path: ['hooks', event], after }];
  });
}
