import { text } from 'node:stream/consumers';
import type { Command } from 'commander';
import * as z from 'zod';
import { action, type Invocation } from '../../../client/action.ts';
import { printJson } from '../../../client/terminal/output.ts';
import { EXIT, InputError } from '../../../core/errors.ts';
import { answerStop } from '../stop-gate/answer.ts';
import { openCount, StopEvent } from '../stop-gate/count.ts';
import { runGates } from '../stop-gate/hooks.ts';

export function declare(command: Command): void {
  command
    .requiredOption('--gate <command>', 'a Stop hook to run; repeat for each', (gate, gates?: string[]) => [
      ...(gates ?? []),
      gate,
    ])
    .option('--budget <blocks>', 'how many stops may be blocked for each user message', '3')
    .option('--timeout <seconds>', 'how long each gate may take', '60')
    .action(action(stopGate));
}

const Options = z.object({
  gate: z.array(z.string().trim().min(1, 'a command')),
  budget: z.string().regex(/^\d+$/, 'a whole number of blocks').transform(Number),
  timeout: z.coerce.number('seconds').positive('seconds, above 0').max(86_400, 'seconds, up to 86400'),
});

async function stopGate({ projectDir, options }: Invocation): Promise<number> {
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
