import * as z from 'zod';
import type { ArmPart } from './part.ts';

export const DEFAULT_MODEL = 'claude-fable-5-1';

export const model: ArmPart<string> = {
  written: z
    .string()
    .trim()
    .toLowerCase()
    .regex(/^[a-z0-9][\w.:@[\]-]{0,99}$/, `Give a model's name, such as ${DEFAULT_MODEL}`),
  stored: z.string(),
  substance: (name) => name,
  describe: (name) => name,
};
