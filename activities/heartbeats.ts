import { Context } from '@temporalio/activity';
import { setback } from './failures.ts';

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
    throw setback('Unconfirmed', 'The server did not confirm that this is still wanted.');
  });
}
