import * as z from 'zod';
import type { ArmPart } from './part.ts';

const CHOICE = 'Write previous, present, or a version such as 2.1.288';

/** The version of the client, for a ladder. A plan holds the version that `previous` came to, and nothing for `present`. */
export const client = {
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
