import { grade } from '../host/gates/grade.ts';
import { gate, type Hosting } from './gate.ts';
import { OfStep } from './inputs.ts';

export const gradeActivity = (hosting: Hosting) =>
  gate(hosting, OfStep, async ({ step }) => {
    hosting.context.run.announce('grade');
    const results = await grade(hosting.context, step);
    return results.map(({ number, passed, model_calls, wall_clock_minutes }) => ({
      number,
      passed,
      modelCalls: model_calls,
      minutes: wall_clock_minutes,
    }));
  });
