import { configuredServer, configuredUi, type Server } from '../host/machine/server-address.ts';
import { keepServer } from '../host/machine/server.ts';
import { ensureTool } from '../host/system/tools.ts';
import type { Temporal } from './connection.ts';

/** The configured server, else the embedded one. This file loads no SDK, so the two can start side by side. */
async function reachServer(whileStarting?: () => void): Promise<Server> {
  const target = configuredServer();
  if (target) return { target, embedded: false, uiUrl: configuredUi(target), release: async () => {} };
  const server = await keepServer(findTemporal, whileStarting);
  const { port, ui_port } = server.ports;
  return {
    target: { address: `127.0.0.1:${port}`, tls: false },
    embedded: true,
    uiUrl: `http://127.0.0.1:${ui_port}`,
    release: () => server.release(),
  };
}

export function findTemporal(): Promise<string> {
  return ensureTool('temporal', async (destination) =>
    (await import('./download.ts')).downloadTemporal(destination),
  );
}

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
