import { cpSync, mkdtempSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { userMessage } from '../agents/claude/session/events.ts';
import { clientArguments } from '../agents/claude/session/flags.ts';
import { DEFAULT_MODEL } from '../core/experiment/parts/model.ts';
import { SANDBOX_TOOLS, toolVariable } from '../host/system/tools.ts';
import { findPython } from '../test/support/machine-env.ts';
import type { User } from '../test/support/user.ts';

/**
 * Lays out copies of the broken invoice from the user's first run, and returns the work to time: the
 * client alone, making the scripted repair in each.
 */
export function bareRepairs(
  user: User,
  count: number,
  { sandboxed }: { sandboxed: boolean },
): () => Promise<void> {
  const tools = SANDBOX_TOOLS.map((tool) => dirname(user.env[toolVariable(tool)] ?? ''));
  const env = {
    ...user.env,
    PATH: [user.env['PATH'], ...tools].join(':'),
    BENCHMARK_PYTHON: findPython(),
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
  };
  const workspaces = Array.from({ length: count }, () => mkdtempSync(join(user.root, 'bare-')));
  for (const cwd of workspaces)
    cpSync(user.runs()[0]?.path('fixture', 'invoice', 'broken') ?? '', cwd, { recursive: true });

  return async () => {
    for (const cwd of workspaces) {
      const confinement = {
        hidden: [user.home, user.projectDir],
        readable: [cwd],
        readOnly: [join(cwd, 'check_invoice.py')],
        writable: [],
        secrets: [],
      };
      const arm = { model: DEFAULT_MODEL, effort: 'high' as const, settings: null, claude_md: null };
      const args = clientArguments({ arm, maxTurns: 8, confinement, notesDir: null });
      if (!sandboxed) args.splice(args.indexOf('--settings'), 2);
      const { stdout } = await execa(join(user.bin, 'claude'), args, {
        cwd,
        env,
        extendEnv: false,
        input: userMessage('Mend it.'),
      });
      if (!stdout.includes('Ran 3 tests')) throw new Error(`The bare client ran no tests: ${stdout}`);
    }
  };
}
