import * as z from 'zod';
import { ExplainedError } from '../../errors.ts';
import { valueAt, type ArmPart } from './part.ts';

export const EFFORTS = ['low', 'medium', 'high', 'xhigh', 'max'] as const;
export const Effort = z.enum(EFFORTS);
export type Effort = z.infer<typeof Effort>;

/** Null for a model that has no effort levels. */
export const effort: ArmPart<Effort | null> = {
  written: z.enum([...EFFORTS, 'none']).transform((level) => (level === 'none' ? null : level)),
  stored: Effort.nullable(),
  substance: (level) => level,
  describe: (level) => (level ? ` at ${level} effort` : ''),
  launch: (level) => ({ flags: level ? ['--effort', level] : [] }),

  apply(from, to, { settings, scope, model }) {
    if (to === null || (to === from && model.to === model.from)) return [];
    if (to === 'max') {
      throw new ExplainedError({
        problem: 'Claude Code does not take max effort from a settings file.',
        remedy: 'Start it with `claude --effort max`.',
      });
    }
    // A model's own key outranks the general one, and in user settings newer models heed no other.
    const ownKey = ['modelSettings', model.to.replace(/\[.*\]$/, ''), 'effortLevel'];
    const needsOwnKey = scope === 'user' || valueAt(settings, ownKey) !== undefined;
    return [['effortLevel'], ...(needsOwnKey ? [ownKey] : [])].map((path) => ({ path, after: to }));
  },
};
