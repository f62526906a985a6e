import * as z from 'zod';
import { InputError } from '../../core/errors.ts';
import { TUNNEL_ADDRESS } from '../../core/service/tunnel.ts';
import { machineName } from '../../host/projects.ts';
import { awaitWorker } from '../../host/service/health.ts';
import { installedServices, installServices } from '../../host/service/install.ts';
import { serviceManager } from '../../host/service/manager.ts';
import type { Invocation } from '../action.ts';
import { note } from '../output.ts';
import { showServices } from './service-status.ts';

const Options = z.object({
  machine: z.string().optional(),
  via: z.string().optional(),
  serverPort: z.number().optional(),
  json: z.boolean().default(false),
});

export default async function install({ projectDir, options }: Invocation): Promise<number> {
  const { machine, via, serverPort, json } = Options.parse(options);
  if (serverPort !== undefined && via === undefined)
    throw new InputError({
      problem: '--server-port is the far end of a tunnel.',
      remedy: 'Add --via USER@HOST, or leave it out.',
    });

  const manager = serviceManager();
  const since = new Date();
  const tunnel = via === undefined ? undefined : { destination: via, serverPort: serverPort ?? 7233 };
  await installServices(manager, { projectDir, machine: machineName(machine), tunnel });
  for (const name of installedServices(manager)) note(`Installed ${manager.definitionPath(name)}`);
  if (tunnel) note(`Commands here reach that server with: export TEMPORAL_ADDRESS=${TUNNEL_ADDRESS}`);
  if (process.platform === 'linux')
    note('To keep it running while you are logged out: loginctl enable-linger');
  return showServices(manager, await awaitWorker(manager, since), projectDir, json);
}
