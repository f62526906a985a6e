import type * as z from 'zod';
import { isMapping } from '../../input/tidy.ts';

export type Settings = Record<string, unknown>;

/** A value that `apply` is to put at a path of an agent's settings file. Undefined removes the key. */
export interface Wanted {
  path: string[];
  after?: unknown;
}

/** One way in which arms can differ. `../arm.ts` lists them. */
export interface ArmPart<Value, Written = Value> {
  /** Its value in an experiment file. An arm that leaves it out inherits the baseline's. */
  written: z.ZodType<Written>;
  /** Its value in a plan. Make a new part's optional, so that older plans still open. */
  stored: z.ZodType<Value>;
  /** What the model is given, less all that makes no difference to it. This is what is hashed, so a new part gives undefined when it is not set. */
  substance(value: Value): unknown;
  /** Its share of the arm's description, with the separator that goes before it. */
  describe(value: Value): string;
}

export function valueAt(settings: Settings, path: string[]): unknown {
  return path.reduce<unknown>((value, key) => (isMapping(value) ? value[key] : undefined), settings);
}
