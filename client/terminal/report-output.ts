import { extname, resolve } from 'node:path';
import * as z from 'zod';
import { writeAtomic } from '../../host/system/files.ts';
import { note } from './output.ts';

const Format = z.enum(['md', 'markdown', 'html', 'csv', 'json']);
export type Format = z.infer<typeof Format>;

const Options = z.object({
  format: Format.optional(),
  json: z.boolean().default(false),
  output: z.string().optional(),
});

/** The form and the place that `--format`, `--json` and `--output` ask for. */
export function reportOutput(options: unknown): { format: Format; write: (text: string) => void } {
  const { format, json, output } = Options.parse(options);
  const byExtension = Format.safeParse(
    extname(output ?? '')
      .slice(1)
      .toLowerCase(),
  ).data;
  return {
    format: json ? 'json' : (format ?? byExtension ?? 'md'),
    write(text) {
      if (output === undefined) return void process.stdout.write(text);
      writeAtomic(resolve(output), text);
      note(`Wrote ${resolve(output)}`);
    },
  };
}
