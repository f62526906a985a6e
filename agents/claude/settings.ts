// Claude Code's settings files, and the keys in them that turn one arm into another.
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { ExplainedError } from '../../core/errors.ts';
import { Arm } from '../../core/experiment/arm.ts';
import { valueAt, type Settings, type Wanted } from '../../core/experiment/parts/part.ts';
import { swapItems } from '../../core/experiment/parts/settings.ts';
import { isMapping } from '../../core/input/tidy.ts';
import type { Scope, Switch } from '../agent.ts';
import { claudeConfigDir } from './paths.ts';
import { keysToTurnOff } from './setup/without.ts';

export function settingsFileOf(scope: Scope, projectDir: string): string {
  return scope === 'user'
    ? join(claudeConfigDir(), 'settings.json')
    : join(projectDir, '.claude', scope === 'team' ? 'settings.json' : 'settings.local.json');
}

export function keysToApply({ baseline, candidate }: Switch, present: Settings, scope: Scope): Wanted[] {
  const isSameModel = baseline.model === candidate.model;
  return [
    ...(isSameModel ? [] : [{ path: ['model'], after: candidate.model }]),
    ...(isSameModel && baseline.effort === candidate.effort ? [] : effortKeys(candidate, present, scope)),
    ...plainKeys(baseline.settings, candidate.settings),
    ...hookLists(baseline.settings, candidate.settings, present),
    ...keysToTurnOff(candidate.setup?.left_out ?? [], present),
  ];
}

function effortKeys({ model, effort }: Arm, present: Settings, scope: Scope): Wanted[] {
  if (effort === null) return [];
  if (effort === 'max') {
    throw new ExplainedError({
      problem: 'Claude Code does not take max effort from a settings file.',
      remedy: 'Start it with `claude --effort max`.',
    });
  }
  // A model's own key outranks the general one, and in user settings newer models heed no other.
  const ownKey = ['modelSettings', model.replace(/\[.*\]$/, ''), 'effortLevel'];
  const needsOwnKey = scope === 'user' || valueAt(present, ownKey) !== undefined;
  return [['effortLevel'], ...(needsOwnKey ? [ownKey] : [])].map((path) => ({ path, after: effort }));
}

function plainKeys(from: Settings | null, to: Settings | null): Wanted[] {
  return Object.keys({ ...from, ...to })
    .filter((key) => key !== 'hooks' && from?.[key] !== to?.[key])
    .map((key) => ({ path: [key], after: to?.[key] }));
}

/** The user's other hooks stay. */
function hookLists(from: Settings | null, to: Settings | null, present: Settings): Wanted[] {
  const hooksOf = (source: Settings | null) => (isMapping(source?.['hooks']) ? source['hooks'] : {});
  return Object.keys({ ...hooksOf(from), ...hooksOf(to) }).flatMap((event) => {
    const groupsOf = (source: Settings | null): unknown[] => [hooksOf(source)[event] ?? []].flat();
    const after = swapItems(groupsOf(present), groupsOf(from), groupsOf(to));
    return isDeepStrictEqual(after, groupsOf(present)) ? [] : [{ path: ['hooks', event], after }];
  });
}
