import { Context } from '@temporalio/activity';
import { ApplicationFailure } from '@temporalio/common';
import type * as z from 'zod';
import type { Cause } from '../core/errors.ts';
import { redacted } from '../core/redact.ts';

/** A stack would put this machine's paths into the history. */
const withoutStack = (failure: ApplicationFailure) => Object.assign(failure, { stack: '' });

/** A failure that names its causes. Only a `Fault` is retried. */
export function failure(type: 'Parked' | 'BadRequest' | 'Fault', causes: Cause[]): ApplicationFailure {
  const safe = redacted(causes);
  const message = safe.map(({ problem }) => problem).join(' ');
  return withoutStack(
    ApplicationFailure.create({ message, type, details: [safe], nonRetryable: type !== 'Fault' }),
  );
}

/** Nothing went wrong with the work itself, so it is retried at once. */
export function interrupted(message: string): ApplicationFailure {
  return withoutStack(ApplicationFailure.create({ message, type: 'Interrupted', nextRetryDelay: 200 }));
}

export function parseInput<Schema extends z.ZodType>(schema: Schema, input: unknown): z.output<Schema> {
  const parsed = schema.safeParse(input);
  if (parsed.success) return parsed.data;
  throw failure('BadRequest', [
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
    throw interrupted('The server did not confirm that this is still wanted.');
  });
}
