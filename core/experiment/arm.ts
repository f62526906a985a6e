import * as z from 'zod';
import { hashValue } from '../hash.ts';
import { AGENT_NAMES, AGENTS, type AgentName } from './agents.ts';
import { effort } from './parts/effort.ts';
import { model } from './parts/model.ts';
import type { ArmPart } from './parts/part.ts';
import { settings } from './parts/settings.ts';
import { setup, SETUP_CHOICES } from './parts/setup.ts';

const AgentKey = z.enum(AGENT_NAMES, `Write ${AGENT_NAMES.join(' or ')}`).optional();
const agent = {
  written: AgentKey,
  stored: AgentKey,
  substance: (name) => name,
  describe: (name) => (name ? `${AGENTS[name].title}, ` : ''),
} satisfies ArmPart<AgentName | undefined>;

const Text = z.string().trim().min(1);
const Named = z.strictObject({ source: Text, drop: z.array(Text).default([]) });
/** `text` is what the model is given: imports expanded, dropped sections gone. */
const Read = z.object({ source: z.string(), drop: z.array(z.string()), text: z.string() });

const claudeMd: ArmPart<z.infer<typeof Read> | null, z.infer<typeof Named> | null> = {
  written: z
    .union([Named, z.enum(['none']), z.null()], 'Write { source: FILE }, or none')
    .transform((named) => (named === 'none' ? null : named)),
  stored: Read.nullable(),
  substance: (file) => file?.text.replace(/\s+/g, ' ').trim() ?? '',
  describe: (file) =>
    file
      ? `, CLAUDE.md from ${file.source}${file.drop.length > 0 ? ` less ${file.drop.join(', ')}` : ''}`
      : '',
};

const CHOICE = 'Write previous, present, or a version such as 2.1.288';

/** The version of the client, for a ladder. A plan holds the version that `previous` came to, and nothing for `present`. */
const client = {
  written: z
    .string(CHOICE)
    .trim()
    .toLowerCase()
    .regex(/^(previous|present|\d+\.\d+\.\d+[\w.+-]*)$/, CHOICE)
    .optional(),
  stored: z.string().optional(),
  substance: (version) => version,
  describe: (version) => (version ? `, on client ${version}` : ''),
} satisfies ArmPart<string | undefined>;

/** By its key in an experiment file. Reading, hashing and describing all go through this list. */
const PARTS = { agent, model, effort, claude_md: claudeMd, settings, client, setup, ...SETUP_CHOICES };

type Parts = typeof PARTS;
const parts = Object.entries(PARTS) as [keyof Parts, ArmPart<unknown>][];
const schemas = <Kind extends 'written' | 'stored'>(kind: Kind) =>
  Object.fromEntries(parts.map(([key, part]) => [key, part[kind]])) as {
    [Key in keyof Parts]: Parts[Key][Kind];
  };

/** In dollars for a million tokens. */
export const ListPrices = z.object({
  input: z.number(),
  cached_input: z.number(),
  cache_write: z.number(),
  output: z.number(),
  long_context: z.object({ above_tokens: z.number(), input_times: z.number(), output_times: z.number() }),
});
export type ListPrices = z.infer<typeof ListPrices>;

/** A setting under test, with nothing left to inherit. */
export const Arm = z.object({
  name: z.string(),
  ...schemas('stored'),
  /** For an agent that reports no cost. Null if its model's are not known. */
  prices: ListPrices.nullish(),
});
export type Arm = z.infer<typeof Arm>;
export type ArmSetting = Omit<Arm, 'name'>;

const Spec = z.strictObject(schemas('written'));
/** An arm whose files are named but not yet read: their content is per machine. */
export type ArmSpec = z.infer<typeof Spec> & { name: string };

export const WrittenArm = z.strictObject({
  name: z
    .string()
    .trim()
    .toLowerCase()
    .regex(/^[a-z0-9][a-z0-9_.-]{0,31}$/, 'Use up to 32 letters, digits, dots, dashes and underscores'),
  ...Spec.partial().shape,
});
export type WrittenArm = z.infer<typeof WrittenArm>;

/** A model with nothing else set. A new part is optional, so it needs no entry here. */
export const plainArm = (name: string) => ({ model: name, effort: null, claude_md: null, settings: null });

/** Equal for arms that give the model the same. `applied` is what the client made of an alias or a default. */
export function substanceOf(
  arm: Arm,
  applied: Record<string, { model: string; effort: string | null }> = {},
): string {
  const given = { ...arm, ...applied[arm.name] };
  return hashValue(Object.fromEntries(parts.map(([key, part]) => [key, part.substance(given[key])])));
}

export function describeArm(arm: Arm): string {
  return parts.map(([key, part]) => part.describe(arm[key])).join('');
}
