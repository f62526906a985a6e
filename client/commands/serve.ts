import * as z from 'zod';
import type { Invocation } from '../action.ts';
import { serveUntilInterrupted } from '../serving.ts';

const Options = z.object({ machine: z.string().optional() });

export default function serve({ projectDir, options }: Invocation): Promise<number> {
  return serveUntilInterrupted(projectDir, Options.parse(options).machine);
}
