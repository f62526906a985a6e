import * as z from 'zod';
import { HANDSHAKE_LINES, Handshake } from '../../core/claude/handshake.ts';
import { StreamObserver } from '../../core/claude/observer.ts';
import { ExplainedError } from '../../core/errors.ts';
import { Effort } from '../../core/plan.ts';
import { runBounded } from '../process/bounded.ts';
import { loginEnvironment } from './environment.ts';
import { locateClient } from './locate.ts';
import { withLogin } from './login.ts';

export interface EverydaySetting {
  model: string;
  effort: Effort | null;
}

const PREFERENCES = /^(ANTHROPIC_(DEFAULT_\w+_)?MODEL|CLAUDE_CODE_EFFORT_LEVEL)$/;

/** The model and effort that a plain `claude` would use in this folder. No model is called and no hook runs. */
export async function everydaySetting(projectDir: string): Promise<EverydaySetting> {
  const client = await locateClient();
  const preferences = Object.entries(process.env).filter(([name]) => PREFERENCES.test(name));
  const flags =
    '--strict-mcp-config --no-session-persistence --input-format stream-json --output-format stream-json --verbose -p';
  const { stdout } = await withLogin(() =>
    runBounded([client.path, '--settings', '{"disableAllHooks":true}', ...flags.split(' ')], {
      cwd: projectDir,
      env: {
        ...loginEnvironment(),
        ...z.record(z.string(), z.string()).parse(Object.fromEntries(preferences)),
      },
      input: HANDSHAKE_LINES,
      timeoutMs: 60_000,
      sweep: false,
    }),
  );
  const observer = new StreamObserver();
  for (const line of stdout.split('\n')) observer.observe(line);
  const applied = Handshake.safeParse(observer.answers).data?.get_settings.applied;
  if (applied) return { model: applied.model, effort: Effort.safeParse(applied.effort).data ?? null };
  throw new ExplainedError({
    problem: 'Claude Code did not say which model it uses.',
    remedy: 'Run `calibrate doctor`.',
  });
}
