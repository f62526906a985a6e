import * as z from 'zod';
import { mutants } from '../../host/tasks/making/mutate.ts';
import type { Invocation } from '../action.ts';
import { makeTasks } from '../make-tasks.ts';

const Options = z.object({ seed: z.string(), combine: z.number() });

export default function mutateTasks(invocation: Invocation): Promise<number> {
  const { seed, combine } = Options.parse(invocation.options);
  return makeTasks(mutants(seed, combine), invocation);
}
