import * as z from 'zod';
import type { Plan } from '../../experiment/plan.ts';
import { Counter, DEFAULT_FLOORS, DEFAULT_PRIMARY, perCounter } from './counters.ts';

export const PROMPTS_FILE = 'prompts/style.yaml';

const distinct = (items: unknown[]) =>
  new Set(items.map((item) => JSON.stringify(item))).size === items.length;

const Message = z
  .string('Write each prompt as text, in quotes if it has a colon')
  .trim()
  .min(1, 'Write the prompt, or remove it')
  .max(20_000, 'Keep a prompt within 20,000 characters')
  .refine(
    (text) => !/^\/[\w:-]+(\s|$)/.test(text),
    'Claude Code would take that for a slash command: start the prompt with a word',
  );

export const Sequences = z
  .array(z.array(Message).min(2, 'Give a sequence as a list of 2 to 20 messages').max(20))
  .max(50)
  .refine(distinct, 'Give each sequence once: a repeat is not new evidence');

/** The keys that `rule: style` adds to an experiment file. */
export const Options = z.object({
  prompts: z
    .array(Message)
    .min(1, 'Give at least one prompt, or leave the key out for the built-in ones')
    .max(1000)
    .refine(distinct, 'Give each prompt once: a repeat is not new evidence')
    .optional(),
  sequences: Sequences.optional(),
  primary: z
    .array(Counter)
    .min(1)
    .max(4, 'Choose at most four counters')
    .refine(distinct, 'Name each counter once')
    .default(DEFAULT_PRIMARY),
  floors: z.strictObject(perCounter((c) => z.number().nonnegative().default(DEFAULT_FLOORS[c]))).prefault({}),
});
export type Options = z.infer<typeof Options>;

export const Terms = z.object({
  counters_version: z.number().int(),
  prompts: z.array(z.object({ situation: z.string().nullable(), text: z.string() })),
  sequences: z.array(z.array(z.string())),
  primary: z.array(Counter),
  floors: z.record(Counter, z.number()),
  band_share: z.number(),
  alpha: z.number(),
  /** With fewer pairs of replies than this, nothing is read. */
  fewest_prompts: z.number().int(),
  fewest_sequences: z.number().int(),
  /** A counter that lacks a larger share of its pairs is not called equivalent. */
  most_missing_share: z.number(),
  /** For each counter that a CLAUDE.md names, the line that does. */
  visible: z.partialRecord(Counter, z.string()),
});
export type Terms = z.infer<typeof Terms>;
export type StylePlan = Plan<Terms>;

export const CONSTANTS = {
  band_share: 0.2,
  alpha: 0.05,
  // Five differences all fall on one side by chance more than 5% of the time, so below six a reading
  // would rest on their being normal, which so few cannot show.
  fewest_prompts: 6,
  fewest_sequences: 4,
  most_missing_share: 0.1,
} satisfies Partial<Terms>;

export function bandOf(
  terms: Pick<Terms, 'band_share' | 'floors'>,
  counter: Counter,
  baseline: number,
): number {
  return Math.max(terms.band_share * baseline, terms.floors[counter]);
}
