import * as z from 'zod';
import { InputError } from '../errors.ts';

/** The format number that this release writes. A kind of file that has a newer one says so when it is read. */
export const FORMAT = 1;

const Numbered = z.object({ format: z.coerce.number() });

export function refuseNewerFormat(value: unknown, file: string, newest = FORMAT): void {
  const format = Numbered.safeParse(value).data?.format ?? FORMAT;
  if (format <= newest) return;
  throw new InputError({
    problem: `${file} has format ${format}, and this release reads up to format ${newest}.`,
    remedy: 'Upgrade effort-calibrator.',
  });
}
