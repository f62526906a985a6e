import { ApplicationFailure } from '@temporalio/workflow';
import * as z from 'zod';
import { describeCause } from '../core/errors.ts';
import { CauseSchema } from '../core/run/run.ts';

/** Any other error would leave the workflow running, and retrying its task for ever. */
export function checkedInput<Schema extends z.ZodType>(schema: Schema, input: unknown): z.output<Schema> {
  const parsed = schema.safeParse(input);
  if (parsed.success) return parsed.data;
  const keys = parsed.error.issues.map(({ path }) => path.join('.') || 'the input').join(', ');
  throw badRequest(`A request holds only names and hashes, and this one does not (${keys}).`);
}

export function badRequest(message: string): ApplicationFailure {
  return Object.assign(ApplicationFailure.nonRetryable(message, 'BadRequest'), { stack: '' });
}

/** The causes at the bottom of a failure, as sentences. */
export function reasonsIn(error: unknown): string[] {
  if (error instanceof Error && error.cause) return reasonsIn(error.cause);
  const causes =
    error instanceof ApplicationFailure ? z.array(CauseSchema).safeParse(error.details?.[0]).data : undefined;
  return (
    causes?.map(describeCause) ?? [
      error instanceof ApplicationFailure
        ? error.message
        : 'The run was paused or cancelled on that machine.',
    ]
  );
}
