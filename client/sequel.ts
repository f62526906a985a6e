import * as z from 'zod';
import type { Wish } from '../host/runs/open.ts';
import { asCanary, asExtension } from '../host/runs/sequels.ts';

const Options = z.object({ extend: z.boolean().default(false), canary: z.boolean().default(false) });

/** The wish as `--extend` or `--canary` changes it. */
export function withSequel(wish: Wish, options: unknown): Wish {
  const { extend, canary } = Options.parse(options);
  if (extend) return asExtension(wish);
  return canary ? asCanary(wish) : wish;
}
