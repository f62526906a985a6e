import { keysToApply, type Arm } from '../../core/experiment/arm.ts';
import { valueAt, type Settings, type Target } from '../../core/experiment/parts/part.ts';
import { hookCommands } from '../../core/experiment/parts/settings.ts';
import { isInForce, type Change } from './settings-file.ts';

export type Scope = Target['scope'];

/** The arms of a verdict, each with the model that the client resolved for it. */
export interface Switch {
  baseline: Arm;
  candidate: Arm;
}

/** What has to change in a settings file to turn the baseline into the candidate. */
export function changesFor(arms: Switch, settings: Settings, scope: Scope): Change[] {
  return keysToApply(arms.baseline, arms.candidate, { settings, scope })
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
  const { parts = [], left_out = [] } = candidate.setup ?? {};
  const lacksHooks = baseline.setup?.parts.some(
    ({ kind, hash }) => kind === 'hook' && ![...parts, ...left_out].some((part) => part.hash === hash),
  );
  const setup =
    baseline.setup && !candidate.setup ? ['all of your set-up'] : lacksHooks ? ['your own hooks'] : [];
  return [...hooks.map((command) => `the hook ${command}`), ...keys, ...setup];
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
