import { readFileSync, statSync } from 'node:fs';
import { extname, resolve } from 'node:path';
import * as z from 'zod';
import { InputError } from '../../core/errors.ts';
import { sha256 } from '../../core/hash.ts';
import { readCached, writeAtomic, writeJson } from '../../host/system/files.ts';
import { dataPath } from '../../host/system/paths.ts';
import { note } from './output.ts';

const Format = z.enum(['md', 'markdown', 'html', 'csv', 'json']);
export type Format = z.infer<typeof Format>;

const Options = z.object({
  format: Format.optional(),
  json: z.boolean().default(false),
  output: z.string().optional(),
  force: z.boolean().default(false),
});

export const FORCE_FLAG = [
  '--force',
  'with --output: replace a file that this command did not write',
] as const;

/** The form and the place that `--format`, `--json` and `--output` ask for. */
export function reportOutput(options: unknown): { format: Format; write: (text: string) => void } {
  const { format, json, output, force } = Options.parse(options);
  if (output !== undefined && !force) refuseToReplace(resolve(output));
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
      writeJson(receiptOf(resolve(output)), sha256(text));
      note(`Wrote ${resolve(output)}`);
    },
  };
}

/** Holds the hash of what was last written to a path. */
const receiptOf = (path: string) => dataPath('written', `${sha256(path)}.json`);

function refuseToReplace(path: string): void {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats?.isFile() || stats.size === 0) return;
  if (readCached(receiptOf(path), z.string()) === sha256(readFileSync(path))) return;
  throw new InputError({
    problem: `${path} exists, and is not a report as calibrate last wrote it.`,
    remedy: 'Name another file, or add --force to replace it.',
  });
}
