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
      // It refuses while a worker is still winding down, and then ends with the process.
      await temporal.connection.close().catch(() => {});
    }
  } finally {
    await server.release();
  }
}
