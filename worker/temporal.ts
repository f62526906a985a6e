import type { Temporal } from './connection.ts';
import { reachServer } from './server.ts';

/** Connects for the length of `work`. The embedded server starts while the SDK loads. */
export async function withTemporal<Result>(work: (temporal: Temporal) => Promise<Result>): Promise<Result> {
  const server = await reachServer(() => void import('./connection.ts'));
  try {
    const temporal = await (await import('./connection.ts')).connect(server);
    try {
      return await work(temporal);
    } finally {
      await temporal.connection.close();
    }
  } finally {
    await server.release();
  }
}
