// A login token for a client that cannot open the keychain. It comes from the user's own command, and is never stored.
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { execaSync } from 'execa';
import { ExplainedError } from '../../../core/errors.ts';
import { shellQuote } from '../../../core/text.ts';
import { configPath } from '../../../host/system/paths.ts';
import { readUserSettings, settingsPath } from '../../../host/system/settings.ts';
import { warn } from '../../../host/system/warn.ts';
import { NAME_TOKEN_COMMAND } from './routes.ts';

const KEPT_MS = 10 * 60_000;
let last: { command: string; token: string; atMs: number } | undefined;

/** The variable of the shell comes first. */
export function loginToken(): string | undefined {
  const command = process.env['CLAUDE_CODE_OAUTH_TOKEN'] ? undefined : tokenCommand();
  if (!command) return process.env['CLAUDE_CODE_OAUTH_TOKEN'] || undefined;
  // A password manager may ask the user each time.
  if (last?.command !== command || Date.now() - last.atMs > KEPT_MS)
    last = { command, token: tokenFrom(command), atMs: Date.now() };
  return last.token;
}

/** The file in which an earlier release stored the token reads as a command that prints it. */
function tokenCommand(): string | undefined {
  const [named, stored] = [readUserSettings().token_command, configPath('oauth-token')];
  if (!existsSync(stored)) return named;
  warn(
    `${stored} holds your login token, which calibrate no longer stores. ${named ? 'Delete' : `${NAME_TOKEN_COMMAND} Then delete`} that file.`,
  );
  return named ?? `command -p cat ${shellQuote(stored)}`;
}

export function tokenFrom(command: string): string {
  const { stdout, failed } = execaSync('/bin/sh', ['-c', command], {
    cwd: homedir(),
    stdin: 'ignore',
    timeout: 60_000,
    reject: false,
  });
  if (!failed && /^\S+$/.test(stdout.trim())) return stdout.trim();
  // What it printed may be the token, so it is not quoted.
  throw new ExplainedError({
    problem: `The token_command ${failed ? 'failed' : 'did not print one token'}.`,
    remedy: `Run it yourself to see why, and correct it with \`calibrate attest --token-command\` or in ${settingsPath()}.`,
  });
}
