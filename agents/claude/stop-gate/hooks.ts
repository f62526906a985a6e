import * as z from 'zod';
import { runBounded } from '../../../host/system/process.ts';

export interface GateRun {
  exitCode: number | null;
  limitReached: 'time' | 'output' | null;
  stdout: string;
  stderr: string;
}

/** `broken` is a gate that gave no answer. Like the client, the stop gate tells the user and does not block. */
export interface Finding {
  gate: string;
  outcome: 'passes' | 'objects' | 'broken' | 'halts';
  reason: string;
  /** The gate's own `systemMessage`, for the user. */
  notice?: string | undefined;
}

const MAX_REASON_CHARACTERS = 8000;

const Text = z.string().optional().catch(undefined);
const HookOutput = z.object({
  continue: z.unknown().optional(),
  stopReason: Text,
  decision: Text,
  reason: Text,
  systemMessage: Text,
  hookSpecificOutput: z.object({ additionalContext: Text }).optional().catch(undefined),
});

/** Reads a gate's result as the client reads a Stop hook's. JSON counts whatever the exit code. */
export function findingOf(gate: string, run: GateRun, timeoutSeconds: number): Finding {
  const output = readOutput(run.stdout);
  const found = (outcome: Finding['outcome'], reason = ''): Finding => ({
    gate,
    outcome,
    reason: shorten(reason.trim()),
    notice: output.systemMessage,
  });
  if (run.limitReached === 'time') return found('broken', `it was ended after ${timeoutSeconds} s`);
  if (run.limitReached === 'output') return found('broken', 'it printed too much, and was ended');
  if (output.continue === false) return found('halts', output.stopReason);
  if (output.decision === 'block' || run.exitCode === 2)
    return found('objects', output.reason || run.stderr.trim() || 'It gave no reason.');
  // The client takes added context as a third way to keep the model working.
  const context = output.hookSpecificOutput?.additionalContext;
  if (context) return found('objects', context);
  if (run.exitCode === 0) return found('passes');
  const ending = run.exitCode === null ? 'a signal ended it' : `it exited with ${run.exitCode}`;
  return found('broken', [ending, run.stderr.trim()].filter(Boolean).join(': '));
}

function readOutput(stdout: string): z.infer<typeof HookOutput> {
  try {
    return HookOutput.parse(JSON.parse(stdout));
  } catch {
    return {};
  }
}

/** Every character goes to the model. A test run says what it is at the start and what failed at the end. */
function shorten(text: string): string {
  if (text.length <= MAX_REASON_CHARACTERS) return text;
  const half = MAX_REASON_CHARACTERS / 2;
  return `${text.slice(0, half)}\n[${text.length - 2 * half} characters left out]\n${text.slice(-half)}`;
}

/** Runs the gates as the client runs hooks: all at once, in a shell, each given the hook's input. */
export function runGates(
  gates: string[],
  input: string,
  cwd: string,
  timeoutSeconds: number,
): Promise<Finding[]> {
  const env = process.env as Record<string, string>;
  const options = { cwd, env, input, timeoutMs: timeoutSeconds * 1000, sweep: false };
  return Promise.all(
    gates.map(async (gate) =>
      findingOf(gate, await runBounded(['/bin/sh', '-c', gate], options), timeoutSeconds),
    ),
  );
}
