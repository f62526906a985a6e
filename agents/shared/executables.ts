import { constants, existsSync, realpathSync, statSync } from 'node:fs';
import { copyFile, mkdir, rename, rm } from 'node:fs/promises';
import { delimiter, dirname, join } from 'node:path';
import which from 'which';
import { ExplainedError, InputError } from '../../core/errors.ts';
import { versionNumber } from '../../core/experiment/model-names.ts';
import { hashValue } from '../../core/hash.ts';
import { DAY_MS } from '../../core/input/date.ts';
import { listFolder, MEGABYTE, writeAtomic } from '../../host/system/files.ts';
import { dataPath, isWithin, PACKAGE_DIR } from '../../host/system/paths.ts';
import { runBounded } from '../../host/system/process.ts';
import { versionChanged } from '../claude/session/handshake.ts';
import { baseEnvironment } from '../claude/session/launch.ts';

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
function usersOwnPath(): string {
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

/** Anything smaller is a wrapper, which may not work from another folder and would pin nothing. */
const SMALLEST_CLIENT_BYTES = 20 * MEGABYTE;

export const clientCopiesDir = () => dataPath('clients');

export const isPinned = (client: Client) => isWithin(clientCopiesDir(), client.path);

/** A copy that no upgrade touches, since a run may last for days. A wrapper is used where it is. */
export async function pinClient(client: Client): Promise<Client> {
  if (isPinned(client) || statSync(client.path).size < SMALLEST_CLIENT_BYTES) return client;
  const path = dataPath('clients', client.build, 'claude');
  if (existsSync(path)) return { ...client, path };
  await mkdir(dirname(path), { recursive: true });
  const partial = `${path}.${process.pid}.partial`;
  await copyFile(realpathSync(client.path), partial, constants.COPYFILE_FICLONE);
  // A version manager's shim is large too, and does not survive being copied.
  const copy = await identifyClient(partial).catch(() => undefined);
  if (copy?.versionOutput !== client.versionOutput) return rm(partial).then(() => client);
  await rename(partial, path);
  return { ...client, path };
}

export interface ClientCopy {
  version: string;
  path: string;
}

export const compareVersions = (a: string, b: string) => a.localeCompare(b, 'en', { numeric: true });

/** The executables that runs have pinned, oldest first. */
export function clientCopies(): ClientCopy[] {
  return listFolder(clientCopiesDir())
    .map((build) => ({
      version: build.replace(/-[^-]*$/, ''),
      path: join(clientCopiesDir(), build, 'claude'),
    }))
    .filter(({ path }) => existsSync(path))
    .sort((a, b) => compareVersions(a.version, b.version));
}

const copyOf = (version: string) => clientCopies().findLast((copy) => copy.version === version);

/** The newest copy that is older than this version. */
export const copyBefore = (version: string) =>
  clientCopies().findLast((copy) => compareVersions(copy.version, version) < 0);

/** The client that a run began on: its own copy, else the user's while that is still the same version. */
export async function sameClient(stored: Client, rehearsal: boolean): Promise<Client> {
  const isPresent = existsSync(stored.path);
  if (isPresent && isPinned(stored)) return stored;
  const copy = isPresent ? undefined : copyOf(stored.version);
  if (copy) return identifyClient(copy.path);
  const found = await (isPresent ? identifyClient(stored.path) : locateClient({ rehearsal }));
  if (found.version !== stored.version)
    throw new ExplainedError(versionChanged(stored.version, found.version));
  return isPresent || rehearsal ? found : pinClient(found);
}

/** The copy of a version that an earlier run left. */
export async function keptClient(version: string): Promise<Client> {
  const copies = clientCopies();
  const copy = copies.findLast((each) => each.version === version);
  if (copy) return identifyClient(copy.path);
  const present = await locateClient().catch(() => undefined);
  if (present?.version === version) return present;
  throw new InputError({
    problem: `No copy of client ${version} is kept here.`,
    remedy:
      copies.length > 0
        ? `Name one of ${[...new Set(copies.map((each) => each.version))].join(', ')}, or leave out --client.`
        : 'Leave out --client. Each real run keeps a copy of the client that it uses.',
  });
}

/** The version that an arm's `client` comes to beside the present one. Undefined if it is left to the run. */
export function versionAsked(asked: string | undefined, present: string): string | undefined {
  if (asked === undefined || asked === 'present') return undefined;
  if (asked === present) return present;
  const copy = asked === 'previous' ? copyBefore(present) : copyOf(asked);
  if (copy) return copy.version;
  const kept = [...new Set(clientCopies().map(({ version }) => version))];
  const install = `npm install --prefix /tmp/old-claude @anthropic-ai/claude-code@${asked === 'previous' ? 'VERSION' : asked}`;
  throw new InputError({
    problem: `No copy of ${asked === 'previous' ? `a client older than ${present}` : `client ${asked}`} is kept here${kept.length > 0 ? `, only of ${kept.join(', ')}` : ''}.`,
    remedy: `Each real run keeps a copy of its client, and \`calibrate watch\` keeps one ahead of each upgrade. To get an old one now, run \`${install}\`, then \`calibrate changes --keep /tmp/old-claude/node_modules/.bin/claude\`.`,
  });
}

const comparisonMarker = () => dataPath('client-comparison');
const COMPARISON_MS = 30 * DAY_MS;

/** Says that the user may want to compare the clients on either side of an upgrade, so that `clean` leaves both. */
export const expectComparison = () => writeAtomic(comparisonMarker(), '');

export function isComparisonExpected(): boolean {
  const markedMs = statSync(comparisonMarker(), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  return Date.now() - markedMs < COMPARISON_MS;
}

/** Copies the client while it is still there, since an upgrade replaces it without notice. */
export function keepForComparison(client: Client): Promise<Client> {
  expectComparison();
  return pinClient(client);
}
