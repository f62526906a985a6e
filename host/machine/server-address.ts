import { readFileSync } from 'node:fs';
import { TUNNEL_ADDRESS, TUNNEL_UI } from './tunnel.ts';

export interface RemoteServer {
  address: string;
  apiKey?: string;
  tls:
    | false
    | {
        serverNameOverride?: string;
        serverRootCACertificate?: Buffer;
        clientCertPair?: { crt: Buffer; key: Buffer };
      };
}

const variable = (name: string) => process.env[`TEMPORAL_${name}`]?.trim() || undefined;

/** The embedded server has only the default namespace. */
export const namespace = () => (variable('ADDRESS') && variable('NAMESPACE')) ?? 'default';

export function workflowUrl(uiUrl: string | null | undefined, workflowId: string): string | undefined {
  return uiUrl ? `${uiUrl}/namespaces/${namespace()}/workflows/${encodeURIComponent(workflowId)}` : undefined;
}

/** The server that Temporal's standard variables name, if they name one. */
export function configuredServer(): RemoteServer | undefined {
  const address = variable('ADDRESS');
  if (!address) return undefined;
  const apiKey = variable('API_KEY');
  const [crt, key, ca] = ['CLIENT_CERT', 'CLIENT_KEY', 'SERVER_CA_CERT'].map(certificate);
  const serverName = variable('TLS_SERVER_NAME');
  const switched = variable('TLS');
  const secure = switched ? /^(1|true)$/i.test(switched) : Boolean(apiKey ?? crt ?? ca ?? serverName);
  const tls = secure && {
    ...(serverName && { serverNameOverride: serverName }),
    ...(ca && { serverRootCACertificate: ca }),
    ...(crt && key && { clientCertPair: { crt, key } }),
  };
  return { address, tls, ...(apiKey && { apiKey }) };
}

/** Where the UI of a configured server is. A tunnel or the compose file puts it beside the server. */
export function configuredUi({ address }: RemoteServer): string | undefined {
  const beside = { '127.0.0.1:7233': '127.0.0.1:8233', [TUNNEL_ADDRESS]: TUNNEL_UI }[
    address.replace(/^localhost:/, '127.0.0.1:')
  ];
  return process.env['CALIBRATE_UI_URL']?.replace(/\/$/, '') || (beside && `http://${beside}`);
}

function certificate(name: string): Buffer | undefined {
  const [data, path] = [variable(`TLS_${name}_DATA`), variable(`TLS_${name}_PATH`)];
  return data ? Buffer.from(data) : path ? readFileSync(path) : undefined;
}
