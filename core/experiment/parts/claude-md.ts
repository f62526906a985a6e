import * as z from 'zod';
import type { ArmPart } from './part.ts';

const Text = z.string().trim().min(1);
const Named = z.strictObject({ source: Text, drop: z.array(Text).default([]) });
/** `text` is what the model is given: imports expanded, dropped sections gone. */
const Read = z.object({ source: z.string(), drop: z.array(z.string()), text: z.string() });

export const claudeMd: ArmPart<z.infer<typeof Read> | null, z.infer<typeof Named> | null> = {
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
