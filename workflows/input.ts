import { ApplicationFailure } from '@temporalio/workflow';
import type * as z from 'zod';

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
