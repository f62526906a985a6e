import { ApplicationFailure } from '@temporalio/common';
import type * as z from 'zod';
import type { Cause } from '../core/errors.ts';
import { redacted } from '../core/redact.ts';

/** A stack would put this machine's paths into the history. */
const withoutStack = (failure: ApplicationFailure) => Object.assign(failure, { stack: '' });

/** A failure that names its cause and is not retried. */
export function refusal(type: 'Parked' | 'BadRequest', causes: Cause[]): ApplicationFailure {
  const safe = redacted(causes);
  return withoutStack(
    ApplicationFailure.nonRetryable(safe.map(({ problem }) => problem).join(' '), type, safe),
  );
}

export function setback(type: string, message: string): ApplicationFailure {
  return withoutStack(ApplicationFailure.retryable(message, type));
}

export function parseInput<Schema extends z.ZodType>(schema: Schema, input: unknown): z.output<Schema> {
  const parsed = schema.safeParse(input);
  if (parsed.success) return parsed.data;
  throw refusal('BadRequest', [
    { problem: 'The request holds more than names and hashes.', remedy: 'Start it with `calibrate`.' },
  ]);
}
