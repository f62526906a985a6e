import * as z from 'zod';
import type { ArmPart } from './part.ts';

export const EFFORTS = ['low', 'medium', 'high', 'xhigh', 'max'] as const;
export const Effort = z.enum(EFFORTS);
export type Effort = z.infer<typeof Effort>;

/** Null for a model that has no effort levels. */
export const effort: ArmPart<Effort | null> = {
  written: z.enum([...EFFORTS, 'none']).transform((level) => (level === 'none' ? null : level)),
  stored: Effort.nullable(),
  substance: (level) => level,
  describe: (level) => (level ? ` at ${level} effort` : ''),
};
