import { existsSync, readFileSync, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { environmentPath, serviceEnvironment } from '../../../features/service/environment.ts';
import { installedServices, installServices } from '../../../features/service/install.ts';
import { serviceManager } from '../../../features/service/manager.ts';
import { writeAtomic } from '../../../host/system/files.ts';
import { agents } from '../../support/agents.ts';
import { makeFolder } from '../../support/folders.ts';
import { until } from '../../support/machine.ts';
import { SERVICE_MANAGERS } from '../../support/services.ts';

const putOnPath = (files: Record<string, string>) =>
  vi.stubEnv('PATH', `${makeFolder(files)}:${process.env['PATH']}`);
afterEach(() => vi.unstubAllEnvs());

test.each([
  ['darwin', 'enable bootstrap'],
  ['linux', 'daemon-reload enable'],
] as const)('on %s a definition starts and stops its command', async (platform, verbs) => {
  putOnPath(SERVICE_MANAGERS);
  rmSync(join(homedir(), 'manager.log'), { force: true });
  const manager = serviceManager(platform);
  const logPath = join(makeFolder(), '100% & more.log');
  const command = ['/bin/sh', '-c', 'echo "$0"; exec sleep 60', 'a <b> "c" $d %e'];
  writeAtomic(
    manager.definitionPath('tunnel'),
    manager.render({ name: 'tunnel', command, workingDir: '/', logPath }),
  );

  await manager.start('tunnel');
  expect(readFileSync(join(homedir(), 'manager.log'), 'utf8').trim().split('\n').join(' ')).toBe(verbs);
  expect(await until(() => readFileSync(logPath, 'utf8'))).toBe('a <b> "c" $d %e\n');
  expect(await manager.isRunning('tunnel')).toBe(true);
  await manager.stop('tunnel');
  expect(await manager.isRunning('tunnel')).toBe(false);
});

test('a manager that refuses is quoted, and nothing is left to start at the next login', async () => {
  putOnPath({ systemctl: '#!/bin/sh\necho Failed to connect to bus >&2; exit 1\n' });
  const manager = serviceManager('linux');
  const options = { projectDir: makeFolder(), machine: 'imac', tunnel: undefined };
  await expect(installServices(manager, options, agents)).rejects.toThrow('Failed to connect to bus');
  expect([installedServices(manager), existsSync(environmentPath())]).toEqual([[], false]);
});

test("a service gets the shell's route and tools, but no login, metered key or npm folder", () => {
  const shell = {
    PATH: '/repo/node_modules/.bin:.:/npm/node-gyp-bin:/opt/homebrew/bin::/opt/homebrew/bin',
    TEMPORAL_TLS_SERVER_CA_CERT_PATH: 'ca.pem',
    CLAUDE_CONFIG_DIR: '/Users/me/.claude-work/',
    CLAUDE_CODE_OAUTH_TOKEN: 'made-up',
    ANTHROPIC_API_KEY: 'made-up',
  };
  for (const [name, value] of Object.entries(shell)) vi.stubEnv(name, value);
  const variables = serviceEnvironment(agents);
  expect(variables['PATH']).toMatch(/^\/opt\/homebrew\/bin:(?!.*homebrew\/bin:)/);
  expect(variables).toMatchObject({
    TEMPORAL_TLS_SERVER_CA_CERT_PATH: join(process.cwd(), 'ca.pem'),
    CLAUDE_CONFIG_DIR: shell.CLAUDE_CONFIG_DIR,
  });
  expect(JSON.stringify(variables)).not.toContain('made-up');
});
