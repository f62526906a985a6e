import { execa } from 'execa';
import { onTestFinished } from 'vitest';
import { startScriptedApi, type Script } from '../../agents/claude/rehearsal/scripted-api.ts';
import { makeHomeWithClient } from './audits.ts';
import { CALIBRATE, CURRENT_CLIENT } from './user.ts';

/** A user's home, where the real client runs as it does every day: with their settings, keeping transcripts. */
export async function everydayUser(
  files: Record<string, string | object>,
  script: Script,
  client = CURRENT_CLIENT,
) {
  const { home, project } = makeHomeWithClient(files);
  const api = await startScriptedApi(script);
  onTestFinished(() => api.close());
  const env = {
    HOME: home,
    ANTHROPIC_BASE_URL: api.url,
    ANTHROPIC_API_KEY: 'made-up',
    HTTPS_PROXY: api.url,
    NO_PROXY: '127.0.0.1',
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
  };
  const run = execa({ cwd: project, env, input: '' });
  return {
    home,
    project,
    api,
    run,
    claude: (...args: string[]) =>
      run(client, [
        '--model',
        'claude-fable-5-1',
        '--effort',
        'high',
        '--allowedTools',
        'Bash,Agent',
        '--permission-mode',
        'dontAsk',
        '-p',
        ...args,
      ]),
    calibrate: (args: string[], input = '') =>
      execa(process.execPath, [CALIBRATE, ...args], {
        cwd: project,
        env,
        input,
        reject: false,
      }),
  };
}
