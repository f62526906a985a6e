import * as z from 'zod';
import { InputError } from '../errors.ts';

/** The newest format number that this release reads, and the one it writes. */
export const FORMAT = 1;

const Numbered = z.object({ format: z.coerce.number() });

export function refuseNewerFormat(value: unknown, file: string): void {
  const format = Numbered.safeParse(value).data?.format ?? FORMAT;
  if (format <= FORMAT) return;
  throw new InputError({
    problem: `${file} has format ${format}, and this release reads up to format ${FORMAT}.`,
    remedy: 'Upgrade effort-calibrator.',
  });
}
