import * as z from 'zod';
import { EXIT, ExplainedError } from '../../core/errors.ts';
import type { WorkerFile } from '../../core/machine.ts';
import { liveWorker } from '../../host/machine/worker-file.ts';
import { checkServices } from '../../host/service/health.ts';
import { installedServices } from '../../host/service/install.ts';
import { serviceManager, type ServiceManager } from '../../host/service/manager.ts';
import type { Invocation } from '../action.ts';
import { listChecks, printChecks } from '../checks.ts';
import { print, printJson } from '../output.ts';

const Options = z.object({ json: z.boolean().default(false) });

export default function status({ projectDir, options }: Invocation): Promise<number> {
  const manager = serviceManager();
  if (installedServices(manager).length > 0)
    return showServices(manager, liveWorker(), projectDir, Options.parse(options).json);
  throw new ExplainedError({
    problem: 'No service is installed.',
    remedy: 'Run `calibrate service install` in the project folder.',
  });
}

export async function showServices(
  manager: ServiceManager,
  worker: WorkerFile | undefined,
  projectDir: string,
  asJson: boolean,
): Promise<number> {
  const checks = listChecks(await checkServices(manager, worker, projectDir));
  const ok = checks.every((check) => check.ok);
  if (asJson) printJson({ ok, services: installedServices(manager), worker: worker ?? null, checks });
  else {
    printChecks(checks);
    if (ok) print(`Working as ${worker?.machine} for the server at ${worker?.address}.`);
    if (ok && worker?.ui_url) print(`Temporal UI: ${worker.ui_url}`);
  }
  return ok ? EXIT.ok : EXIT.failed;
}
