import { preregister } from '../host/gates/preregister.ts';
import { gate, type Hosting } from './gate.ts';
import { OfRun } from './inputs.ts';

export const preregisterActivity = (hosting: Hosting) =>
  gate(hosting, OfRun, () => {
    hosting.context.run.announce('preregister');
    return preregister(hosting.context);
  });
