import { existsSync, realpathSync, statSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import which from 'which';
import { versionNumber } from '../../core/claude/model.ts';
import { ExplainedError } from '../../core/errors.ts';
import { hashValue } from '../../core/hash.ts';
import { isWithin, PACKAGE_DIR } from '../paths.ts';
import { runBounded } from '../process/bounded.ts';
import { baseEnvironment } from './environment.ts';

export interface Client {
  path: string;
  /** Such as `2.1.358`. */
  version: string;
  versionOutput: string;
  /** Changes whenever the executable does. */
  build: string;
}

const INSTALL =
  'Install Claude Code (`npm install -g @anthropic-ai/claude-code`) and check that `claude --version` works.';

/** The user's own `claude`. Only a rehearsal may fall back to the one that a checkout has for its tests. */
export async function locateClient({ rehearsal = false } = {}): Promise<Client> {
  const spare = join(PACKAGE_DIR, 'node_modules', '.bin', 'claude');
  const path =
    which.sync('claude', { path: usersOwnPath(), nothrow: true }) ??
    (rehearsal && existsSync(spare) ? spare : undefined);
  if (!path) throw new ExplainedError({ problem: 'Claude Code (`claude`) is not on PATH.', remedy: INSTALL });
  return identifyClient(path);
}

export async function identifyClient(path: string): Promise<Client> {
  const { exitCode, stdout } = await runBounded([path, '--version'], {
    cwd: '/',
    env: baseEnvironment(),
    timeoutMs: 60_000,
    sweep: false,
  });
  const version = exitCode === 0 ? versionNumber(stdout) : undefined;
  if (!version)
    throw new ExplainedError({ problem: `\`claude --version\` failed (${path}).`, remedy: INSTALL });
  const { size, mtimeMs } = statSync(path);
  const build = `${version}-${hashValue([realpathSync(path), size, mtimeMs]).slice(0, 12)}`;
  return { path, version, versionOutput: stdout.trim(), build };
}

/** PATH without the folders that `npm run` puts in front of it. */
export function usersOwnPath(): string {
  const scriptDir = process.env['npm_config_local_prefix'];
  const addedByNpm = (folder: string) =>
    scriptDir !== undefined &&
    folder.endsWith('/node_modules/.bin') &&
    isWithin(dirname(dirname(folder)), scriptDir);
  return (process.env['PATH'] ?? '')
    .split(delimiter)
    .filter((folder) => !addedByNpm(folder))
    .join(delimiter);
}
