import { setTimeout as sleep } from 'node:timers/promises';
import { Client } from '@temporalio/client';
import { msToTs } from '@temporalio/common';
import { NativeConnection } from '@temporalio/worker';
import { ExplainedError } from '../core/errors.ts';
import {
  namespace as configuredNamespace,
  workflowUrl,
  type Server,
} from '../host/machine/server-address.ts';
import { localNetworkAdvice } from '../host/machine/tunnel.ts';
import { ATTRIBUTES } from '../workflows/attributes.ts';
import { installRuntime, logForTemporal, temporalLogPath } from './runtime.ts';

const RETENTION_SECONDS = 365 * 86_400;
const KEYWORD = 2;

export interface Temporal {
  connection: NativeConnection;
  client: Client;
  namespace: string;
  server: Server;
  /** Whether the server knows this product's search attributes. */
  indexed: boolean;
}

export async function connect(server: Server): Promise<Temporal> {
  installRuntime();
  const namespace = configuredNamespace();
  // A server that has just opened its port may not have made its namespace yet.
  for (let triesLeft = server.embedded ? 200 : 0; ; triesLeft--) {
    let connection: NativeConnection | undefined;
    try {
      connection = await NativeConnection.connect(server.target);
      const indexed = await prepareNamespace(connection, namespace, server.embedded);
      return { connection, client: new Client({ connection, namespace }), namespace, server, indexed };
    } catch (error) {
      if (triesLeft === 0) logForTemporal('WARN', 'Could not connect', { error });
      await connection?.close();
      if (triesLeft === 0) throw unreachable(server, connection && namespace);
      await sleep(50);
    }
  }
}

export function workflowLink({ server }: Temporal, workflowId: string): string | undefined {
  return workflowUrl(server.uiUrl, workflowId);
}

export class UnreachableServer extends ExplainedError {}

/** Another's server keeps its own retention, and may refuse the attributes; runs work without them. */
async function prepareNamespace(
  { workflowService, operatorService }: NativeConnection,
  namespace: string,
  ours: boolean,
): Promise<boolean> {
  const { config } = await workflowService.describeNamespace({ namespace });
  if (ours && Number(config?.workflowExecutionRetentionTtl?.seconds) < RETENTION_SECONDS) {
    await workflowService.updateNamespace({
      namespace,
      config: { workflowExecutionRetentionTtl: msToTs(RETENTION_SECONDS * 1000) },
    });
  }
  try {
    const { customAttributes } = await operatorService.listSearchAttributes({ namespace });
    const missing = Object.values(ATTRIBUTES).filter(({ name }) => !(name in customAttributes));
    if (missing.length > 0) {
      await operatorService.addSearchAttributes({
        namespace,
        searchAttributes: Object.fromEntries(missing.map(({ name }) => [name, KEYWORD])),
      });
    }
    return true;
  } catch (error) {
    if (ours) throw error;
    return false;
  }
}

function unreachable({ target, embedded }: Server, refusedNamespace: string | undefined): ExplainedError {
  const advice = refusedNamespace ? '' : localNetworkAdvice(target.address, process.platform);
  return new UnreachableServer({
    problem: `The Temporal server at ${target.address} ${refusedNamespace ? `does not offer the namespace "${refusedNamespace}"` : `does not answer${target.tls ? ', or the TLS handshake failed' : ''}`}.`,
    remedy: embedded
      ? 'Try again, and run `calibrate doctor` if it still fails.'
      : `${advice}Check the server, the tunnel and the TEMPORAL_* variables (the error is in ${temporalLogPath()}), or unset TEMPORAL_ADDRESS to use the embedded server.`,
  });
}
