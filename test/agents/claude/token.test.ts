import { readFileSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { loginToken, tokenFrom } from '../../../agents/claude/account/token.ts';
import { writeAtomic } from '../../../host/system/files.ts';
import { configPath } from '../../../host/system/paths.ts';
import { settingsPath, setUserSetting } from '../../../host/system/settings.ts';

test('the token comes from the shell, else from a command of the user’s, else from where a release stored it', () => {
  onTestFinished(() => void vi.unstubAllEnvs());
  const warned = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
  expect(loginToken()).toBeUndefined();
  writeAtomic(configPath('oauth-token'), 'stored\n');
  expect(loginToken()).toBe('stored');
  expect(warned).toHaveBeenCalledWith(expect.stringContaining('--token-command'));

  writeAtomic(settingsPath(), '# Mine\njobs: 2\n');
  setUserSetting('token_command', 'echo "named: #1" | tr -d " "');
  expect(loginToken()).toBe('named:#1');
  expect(readFileSync(settingsPath(), 'utf8')).toMatch(/^# Mine\njobs: 2\n/);

  vi.stubEnv('CLAUDE_CODE_OAUTH_TOKEN', 'of-the-shell');
  expect(loginToken()).toBe('of-the-shell');
});

test('a command that prints anything but one token is refused, and not quoted', () => {
  expect(() => tokenFrom('echo two secrets')).toThrow(/^The token_command did not print one token\. Run it/);
});
