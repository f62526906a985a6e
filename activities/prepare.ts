import { prepare } from '../host/gates/prepare.ts';
import { gate, type Hosting } from './gate.ts';
import { dueTrials, OfRun } from './inputs.ts';

export const prepareActivity = (hosting: Hosting) =>
  gate(hosting, OfRun, async () => {
    hosting.context.run.announce('prepare');
    return dueTrials(await prepare(hosting.context));
  });
