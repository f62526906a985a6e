import * as z from 'zod';
import { AGENTS, DEFAULT_AGENT } from '../agents.ts';
import type { ArmPart } from './part.ts';

export const DEFAULT_MODEL = AGENTS[DEFAULT_AGENT].defaultModel;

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
