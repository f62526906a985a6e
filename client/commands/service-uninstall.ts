import * as z from 'zod';
import { EXIT } from '../../core/errors.ts';
import { uninstallServices } from '../../host/service/install.ts';
import { serviceManager } from '../../host/service/manager.ts';
import type { Invocation } from '../action.ts';
import { print, printJson } from '../output.ts';

const Options = z.object({ json: z.boolean().default(false) });

export default async function uninstall({ options }: Invocation): Promise<number> {
  const removed = await uninstallServices(serviceManager());
  if (Options.parse(options).json) printJson({ removed });
  else if (removed.length === 0) print('No service is installed.');
  else
    print(
      `Stopped and removed the ${removed.join(' and the ')}. A run that was under way is paused, and loses no finished trial.`,
    );
  return EXIT.ok;
}
