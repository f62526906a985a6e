import { loadClientConnectConfig, type ClientConnectConfig } from '@temporalio/envconfig';
import { InputError, messageOf } from '../../core/errors.ts';
import type { ServerName } from '../../core/run/run.ts';
import { TUNNEL_ADDRESS, TUNNEL_UI } from './tunnel.ts';

export type RemoteServer = ClientConnectConfig['connectionOptions'] & { address: string };

/** A `temporal.toml` may be for the user's other work, so it is read only if a variable asks for it. */
function connectionConfig(): ClientConnectConfig {
  const set = Object.entries(process.env).flatMap(([name, value]) =>
    value?.trim() ? [[name, value.trim()] as const] : [],
  );
  const env = Object.fromEntries(set);
  const disableFile = !env['TEMPORAL_PROFILE'] && !env['TEMPORAL_CONFIG_FILE'];
  if (disableFile && !env['TEMPORAL_ADDRESS']) return { connectionOptions: {} };
  if (env['TEMPORAL_TLS']) env['TEMPORAL_TLS'] = env['TEMPORAL_TLS'].toLowerCase();
  try {
    return loadClientConnectConfig({ disableFile, overrideEnvVars: env });
  } catch (error) {
    throw new InputError({
      problem: `Temporal's connection settings cannot be used: ${messageOf(error)}.`,
      remedy: 'Correct the TEMPORAL_* variables, or unset them to use the embedded server.',
    });
  }
}

/** The embedded server has only the default namespace. */
export const namespace = () => (configuredServer() && connectionConfig().namespace) ?? 'default';

export function workflowUrl(uiUrl: string | null | undefined, workflowId: string): string | undefined {
  return uiUrl ? `${uiUrl}/namespaces/${namespace()}/workflows/${encodeURIComponent(workflowId)}` : undefined;
}

/** The server that Temporal's standard variables name, if they name one. */
export function configuredServer(): RemoteServer | undefined {
  const { address, ...options } = connectionConfig().connectionOptions;
  return address ? { address, ...options } : undefined;
}

export const serverHere = (): ServerName => ({
  address: configuredServer()?.address.replace(/^localhost:/, '127.0.0.1:') ?? null,
  namespace: namespace(),
});

/** Where the UI of a configured server is. A tunnel or the compose file puts it beside the server. */
export function configuredUi({ address }: RemoteServer): string | undefined {
  const beside = { '127.0.0.1:7233': '127.0.0.1:8233', [TUNNEL_ADDRESS]: TUNNEL_UI }[
    address.replace(/^localhost:/, '127.0.0.1:')
  ];
  return process.env['CALIBRATE_UI_URL']?.replace(/\/$/, '') || (beside && `http://${beside}`);
}

export interface Server {
  target: RemoteServer;
  embedded: boolean;
  uiUrl: string | undefined;
  release(): Promise<void>;
}
