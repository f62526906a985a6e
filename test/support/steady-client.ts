import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { execaSync } from 'execa';
import { shellQuote } from '../../core/text.ts';
import { writeFiles } from './folders.ts';
import { CURRENT_CLIENT, type User } from './user.ts';

/** By effort: the cost of a trial, whether it mends `invoice`, and the other files that it writes. */
export type Habits = Record<string, { cost: number; repairs: boolean; writes?: Record<string, string> }>;

export const CHEAPER: Habits = {
  high: { cost: 0.01, repairs: true },
  medium: { cost: 0.007, repairs: true },
};

const TRIAL = fileURLToPath(new URL('steady-trial.cjs', import.meta.url));

/**
 * Makes the user's paid trials instant and alike, for studies too long for the real client. All that is free,
 * such as the login check and the sandbox proof, still goes to the real one.
 */
export function installSteadyClient(user: User, habits: Habits, real = CURRENT_CLIENT): void {
  const version = execaSync(real, ['--version'], { env: user.env, extendEnv: false }).stdout;
  const setup = JSON.stringify({
    habits,
    version: version.split(' ')[0],
    log: join(user.root, 'trials.log'),
  });
  writeFiles(user.root, {
    'steady/claude': `#!/bin/sh
case "$ANTHROPIC_API_KEY $*" in
  " --restricted --model "*) exec ${shellQuote(process.execPath)} ${shellQuote(TRIAL)} ${shellQuote(setup)} "$@" ;;
esac
exec ${shellQuote(real)} "$@"
`,
  });
  user.installClient(join(user.root, 'steady', 'claude'));
}
