import { Context } from '@temporalio/activity';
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

export function retryableFailure(type: string, message: string): ApplicationFailure {
  return withoutStack(ApplicationFailure.retryable(message, type));
}

export function parseInput<Schema extends z.ZodType>(schema: Schema, input: unknown): z.output<Schema> {
  const parsed = schema.safeParse(input);
  if (parsed.success) return parsed.data;
  throw refusal('BadRequest', [
    { problem: 'The request holds more than names and hashes.', remedy: 'Start it with `calibrate`.' },
  ]);
}

const HEARTBEAT_MS = 1000;

export async function withHeartbeats<Result>(work: Promise<Result>): Promise<Result> {
  const activity = Context.current();
  const timer = setInterval(() => activity.heartbeat('working'), HEARTBEAT_MS);
  try {
    return await work;
  } finally {
    clearInterval(timer);
  }
}

/** A laptop can wake holding a task that was withdrawn while it slept, so the server is asked directly. */
export async function stillWanted(): Promise<void> {
  const { client, info } = Context.current();
  await client.activity.heartbeat(info.taskToken).catch(() => {
    throw retryableFailure('Unconfirmed', 'The server did not confirm that this is still wanted.');
  });
}
