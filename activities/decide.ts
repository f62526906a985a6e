import { Halt } from '../core/run.ts';
import { decide } from '../host/gates/decide.ts';
import { gate, type Hosting } from './gate.ts';
import { dueTrials, OfStep } from './inputs.ts';

export const decideActivity = (hosting: Hosting) =>
  gate(hosting, OfStep.extend({ halt: Halt.nullable() }), async ({ step, halt }) => {
    hosting.context.run.announce('decide');
    const next = await decide(hosting.context, step, halt);
    return 'trials' in next ? dueTrials(next) : next;
  });
