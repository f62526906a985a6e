import type { Agent, Scope, Switch } from '../../agents/agent.ts';
import { valueAt, type Settings } from '../../core/experiment/parts/part.ts';
import { hookCommands } from '../../core/experiment/parts/settings.ts';
import { isInForce, type Change } from './settings-file.ts';

/** What has to change in a settings file to turn the baseline into the candidate. */
export function changesFor(agent: Agent, arms: Switch, settings: Settings, scope: Scope): Change[] {
  return agent
    .keysToApply(arms, settings, scope)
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
