import { findingOf, type Finding } from '../../core/stop-gate/finding.ts';
import { runBounded } from '../process/bounded.ts';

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
