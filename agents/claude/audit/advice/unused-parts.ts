import { countParts, nameParts } from '../../../../core/setup/parts.ts';
import { plural } from '../../../../core/text.ts';
import { withoutOf } from '../../setup/without.ts';
import type { Audit } from '../audit.ts';
import type { CostedPart } from '../context.ts';
import { isSaving } from '../trim-skills.ts';
import type { Advice, Means } from './advice.ts';
import { experimentSteps, usualSetting } from './experiments.ts';

const SESSIONS_FOR_ONE_CALL = 100;

/** The parts that cost something on every turn and are hardly ever called. */
export function leastUsed({ context, totals, hook_census }: Audit): CostedPart[] {
  // A plugin's hooks work without being called, and would go with it.
  const hasHooks = ({ kind, plugin }: CostedPart) =>
    kind === 'plugin' && hook_census.some((hook) => hook.plugin === plugin);
  const parts = context.parts.filter(
    (part) =>
      (part.estimated_tokens ?? 0) > 0 &&
      part.uses * SESSIONS_FOR_ONE_CALL <= totals.sessions &&
      !hasHooks(part),
  );
  const plugins = parts.filter(({ kind }) => kind === 'plugin').map(({ plugin }) => plugin);
  return parts.filter(({ kind, plugin }) => kind === 'plugin' || !plugins.includes(plugin));
}

export function unusedPartsAdvice(audit: Audit, means: Means): Advice | undefined {
  const { dropping } = means;
  if (!dropping || !isSaving(dropping.saving)) return undefined;
  const { parts, saving } = dropping;
  const { sessions, assistant_turns } = audit.totals;
  const { model, effort = 'none' } = usualSetting(audit) ?? dropping;
  const calls = parts.reduce((sum, { uses }) => sum + uses, 0);
  return {
    kind: 'unused_parts',
    title: `Seldom called: ${countParts(parts)}`,
    tokens: saving * assistant_turns,
    estimated: true,
    finding: [
      `With ${nameParts(parts)} turned off, Claude Code sent ${plural(saving, 'token')} fewer, which would hold for every turn.`,
      sessions > 0
        ? `Your ${plural(sessions, 'session')} made ${plural(calls, 'call')} of them.`
        : 'There is no transcript to say how much you use them.',
      'A study tells whether your tasks go as well without them. It cannot speak for other work, so take off the list whatever you rely on.',
    ].join(' '),
    tokens_saved_per_turn: saving,
    steps: experimentSteps(
      'lean-setup',
      {
        model,
        baseline: { name: 'mine', effort, setup: 'mine' },
        candidates: [{ name: 'lean', without: withoutOf(parts) }],
      },
      means,
    ),
  };
}
