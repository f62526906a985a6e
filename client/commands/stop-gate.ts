import { text } from 'node:stream/consumers';
import * as z from 'zod';
import { EXIT, InputError } from '../../core/errors.ts';
import { answerStop } from '../../core/stop-gate/answer.ts';
import { StopEvent } from '../../core/stop-gate/count.ts';
import { openCount } from '../../host/stop-gate/counts.ts';
import { runGates } from '../../host/stop-gate/gates.ts';
import type { Invocation } from '../action.ts';
import { printJson } from '../output.ts';

const Options = z.object({
  gate: z.array(z.string().trim().min(1, 'a command')),
  budget: z.string().regex(/^\d+$/, 'a whole number of blocks').transform(Number),
  timeout: z.coerce.number('seconds').positive('seconds, above 0').max(86_400, 'seconds, up to 86400'),
});

export default async function stopGate({ projectDir, options }: Invocation): Promise<number> {
  const { gate, budget, timeout } = parseOptions(options);
  const input = process.stdin.isTTY ? '' : await text(process.stdin);
  const gates = [...new Set(gate)];
  const count = openCount(parseEvent(input), { gates, budget, timeout });
  const answer = answerStop(await runGates(gates, input, projectDir, timeout), count.spent, budget);
  // Saved first: a block that could not be counted might repeat for ever.
  count.save(count.spent + Number(answer.decision === 'block'));
  if (Object.keys(answer).length > 0) printJson(answer);
  return EXIT.ok;
}

function parseOptions(options: unknown) {
  const { data, error } = Options.safeParse(options);
  if (data) return data;
  throw new InputError(
    ...error.issues.map(({ path, message }) => ({
      problem: `--${String(path[0])} takes ${message}.`,
      remedy: 'Mend the stop-gate entry in your Claude Code settings.',
    })),
  );
}

function parseEvent(input: string): StopEvent {
  try {
    return StopEvent.parse(JSON.parse(input));
  } catch {
    throw new InputError({
      problem: 'stop-gate reads a Stop hook’s JSON input on stdin, and got none with a session_id.',
      remedy: `Run it as a Stop hook, or try it with: echo '{"session_id":"test"}' | calibrate stop-gate …`,
    });
  }
}
