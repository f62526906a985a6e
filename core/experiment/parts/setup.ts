// The user's own set-up. Three more keys say how much of it an arm has; all that follows from them is stored under `setup`.
import * as z from 'zod';
import { nameParts, SetupPart } from '../../setup/parts.ts';
import type { ArmPart } from './part.ts';

const Name = z.coerce.string().trim().min(1).max(300);

const Names = z.union([z.array(Name), Name.transform((name) => [name])]);

export const Without = z
  .strictObject({ skills: Names, agents: Names, rules: Names, plugins: Names, mcp: Names })
  .extend({ memory: z.boolean('Write memory: true') })
  .partial();
export type Without = z.infer<typeof Without>;

export const ArmSetup = z.object({
  parts: z.array(SetupPart),
  /** What its `without` took out. */
  left_out: z.array(SetupPart),
  /** The servers that are the real ones. */
  live: z.array(z.string()),
  /** The first request of the user's own session with `left_out` turned off. */
  everyday_tokens: z.number(),
  /** The everyday tools of the arm's client, if the snapshot was taken on another. */
  tools: z.array(z.string()).optional(),
  /** In sentences, what the user's sessions have and no trial can. */
  not_carried: z.array(z.string()),
  /** The days of the user's transcripts that each part's `uses` counts. */
  days_of_use: z.number(),
});
export type ArmSetup = z.infer<typeof ArmSetup>;

export const setup = {
  written: z.enum(['mine', 'none'], 'Write mine, or none').optional(),
  stored: ArmSetup.optional(),
  substance: (own) => own && { parts: own.parts.map(({ hash }) => hash).sort(), live: own.live },
  describe: (own) =>
    own ? `, your set-up${own.left_out.length > 0 ? ` without ${nameParts(own.left_out)}` : ''}` : '',
} satisfies ArmPart<ArmSetup | undefined, 'mine' | 'none' | undefined>;

export const runsHooks = (own: Pick<ArmSetup, 'parts'> | undefined) =>
  own?.parts.some(({ kind }) => kind === 'hook') ?? false;

/** What the user chose of a set-up, whatever its parts hold today. A study run again after a day's work asks the same question. */
export function asChosen(own: ArmSetup): ArmSetup {
  const hook = own.parts.find(({ kind }) => kind === 'hook');
  const named = own.left_out
    .filter(({ kind }) => kind !== 'hook')
    .map((part) => ({ ...part, hash: `${part.kind} ${part.name}` }));
  return { ...own, parts: [...named, ...(hook ? [{ ...hook, hash: 'hooks' }] : [])] };
}

function choice<Schema extends z.ZodType>(schema: Schema) {
  const nothing = { substance: () => undefined, describe: () => '' };
  return { written: schema.optional(), stored: schema.optional(), ...nothing };
}

export const SETUP_CHOICES = {
  without: choice(Without),
  hooks: choice(z.boolean()),
  live_mcp: choice(Names),
};
