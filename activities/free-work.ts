import { ApplicationFailure, CancelledFailure } from '@temporalio/common';
import type * as z from 'zod';
import { explain } from '../core/errors.ts';
import { redacted } from '../core/redact.ts';
import { parseInput, refusal } from './failures.ts';
import { withHeartbeats } from './heartbeats.ts';

/** Makes an activity for a machine's own queue: its input is checked, and neither its result nor its failure holds a path. */
export function freeWork<Schema extends z.ZodType, Result>(
  schema: Schema,
  work: (input: z.output<Schema>) => Promise<Result>,
) {
  return async (given: z.input<Schema>): Promise<Result> => {
    try {
      return redacted(await withHeartbeats(work(parseInput(schema, given))));
    } catch (error) {
      if (error instanceof ApplicationFailure || error instanceof CancelledFailure) throw error;
      if (process.env['CALIBRATE_DEBUG']) console.error(error);
      throw refusal('Parked', explain(error).causes);
    }
  };
}
