import { constants, existsSync, realpathSync, statSync } from 'node:fs';
import { cp, mkdir, rename, rm } from 'node:fs/promises';
import { delimiter, dirname, join } from 'node:path';
import which from 'which';
import { ExplainedError, InputError } from '../../core/errors.ts';
import { AGENTS, type AgentName } from '../../core/experiment/agents.ts';
import { hashValue } from '../../core/hash.ts';
import { DAY_MS } from '../../core/input/date.ts';
import { versionChanged } from '../../core/run/ending.ts';
import { versionNumber } from '../../core/text.ts';
import { listFolder, writeAtomic } from '../../host/system/files.ts';
import { dataPath, isWithin, PACKAGE_DIR } from '../../host/system/paths.ts';
import { runBounded } from '../../host/system/process.ts';
import { inheritedEnvironment } from './environment.ts';

/** One version of an agent's command. */
export interface Client {
  path: string;
  /** Such as `2.1.358`. */
  version: string;
  versionOutput: string;
  /** Changes whenever the executable does. */
  build: string;
}

export interface ClientCopy {
  version: string;
  path: string;
  /** Holds this copy and nothing else. */
  folder: string;
}

/** How an agent is installed. Its command has its name. */
interface Installation {
  agent: AgentName;
  npmPackage: string;
  /** The file or folder that has all of the client at this path. Undefined for a wrapper, which would pin nothing. */
  filesOf(path: string): string | undefined;
  /** Where the executable lies in them, if they are a folder. */
  entry?: string;
  /** In a sentence, how to get a copy of an old version. */
  howToKeep(version: string): string;
}

export const clientCopiesDir = () => dataPath('clients');

export const isPinned = (client: Client) => isWithin(clientCopiesDir(), client.path);

export const compareVersions = (a: string, b: string) => a.localeCompare(b, 'en', { numeric: true });

/** An agent's executables: the user's own, and the copies that runs have kept. */
export class Executables {
  private readonly installation: Installation;

  constructor(installation: Installation) {
    this.installation = installation;
  }

  /** The user's own. Only a rehearsal may fall back to the one that a checkout has for its tests. */
  async locate({ rehearsal = false } = {}): Promise<Client> {
    const { agent } = this.installation;
    const spare = join(PACKAGE_DIR, 'node_modules', '.bin', agent);
    const path =
      which.sync(agent, { path: usersOwnPath(), nothrow: true }) ??
      (rehearsal && existsSync(spare) ? spare : undefined);
    if (!path) throw this.notInstalled(`${AGENTS[agent].title} (\`${agent}\`) is not on PATH.`);
    return this.identify(path);
  }

  async identify(path: string): Promise<Client> {
    const { exitCode, stdout } = await runBounded([path, '--version'], {
      cwd: '/',
      env: inheritedEnvironment(),
      timeoutMs: 60_000,
      sweep: false,
    });
    const version = exitCode === 0 ? versionNumber(stdout) : undefined;
    if (!version) throw this.notInstalled(`\`${this.installation.agent} --version\` failed (${path}).`);
    const { size, mtimeMs } = statSync(path);
    const build = `${version}-${hashValue([realpathSync(path), size, mtimeMs]).slice(0, 12)}`;
    return { path, version, versionOutput: stdout.trim(), build };
  }

  /** A copy that no upgrade touches, since a run may last for days. A wrapper is used where it is. */
  async pin(client: Client): Promise<Client> {
    const { agent, entry = '' } = this.installation;
    const source = isPinned(client) ? undefined : this.installation.filesOf(client.path);
    if (!source) return client;
    const files = join(clientCopiesDir(), client.build, agent);
    const pinned = { ...client, path: join(files, entry) };
    if (existsSync(pinned.path)) return pinned;
    await mkdir(dirname(files), { recursive: true });
    const partial = `${files}.${process.pid}.partial`;
    try {
      await cp(source, partial, { recursive: true, dereference: true, mode: constants.COPYFILE_FICLONE });
      // A version manager's shim is large too, and does not survive being copied.
      const copy = await this.identify(join(partial, entry)).catch(() => undefined);
      if (copy?.versionOutput !== client.versionOutput) return client;
      if (!existsSync(pinned.path)) await rename(partial, files);
      return pinned;
    } finally {
      await rm(partial, { recursive: true, force: true });
    }
  }

  /** Copies the client while it is still there, since an upgrade replaces it without notice. */
  keepForComparison(client: Client): Promise<Client> {
    expectComparison();
    return this.pin(client);
  }

  /** Oldest first. */
  copies(): ClientCopy[] {
    const { agent, entry = '' } = this.installation;
    return listFolder(clientCopiesDir())
      .map((build) => {
        const folder = join(clientCopiesDir(), build);
        return { version: build.replace(/-[^-]*$/, ''), path: join(folder, agent, entry), folder };
      })
      .filter(({ path }) => existsSync(path))
      .sort((a, b) => compareVersions(a.version, b.version));
  }

  copyOf(version: string): ClientCopy | undefined {
    return this.copies().findLast((copy) => copy.version === version);
  }

  /** The newest copy that is older than this version. */
  copyBefore(version: string): ClientCopy | undefined {
    return this.copies().findLast((copy) => compareVersions(copy.version, version) < 0);
  }

  /** The client that a run began on: its own copy, else the user's while that is still the same version. */
  async same(stored: Client, rehearsal: boolean): Promise<Client> {
    const isPresent = existsSync(stored.path);
    if (isPresent && isPinned(stored)) return stored;
    const copy = isPresent ? undefined : this.copyOf(stored.version);
    if (copy) return this.identify(copy.path);
    const found = await (isPresent ? this.identify(stored.path) : this.locate({ rehearsal }));
    if (found.version !== stored.version)
      throw new ExplainedError(versionChanged(stored.version, found.version));
    return isPresent || rehearsal ? found : this.pin(found);
  }

  /** The copy of a version that an earlier run left. */
  async kept(version: string): Promise<Client> {
    const copy = this.copyOf(version);
    if (copy) return this.identify(copy.path);
    const present = await this.locate().catch(() => undefined);
    if (present?.version === version) return present;
    const kept = this.keptVersions();
    throw new InputError({
      problem: `No copy of client ${version} is kept here.`,
      remedy: kept
        ? `Name one of ${kept}, or leave out --client.`
        : 'Leave out --client. Each real run keeps a copy of the client that it uses.',
    });
  }

  /** The version that an arm's `client` comes to beside the present one. Undefined if it is left to the run. */
  versionAsked(asked: string | undefined, present: string): string | undefined {
    if (asked === undefined || asked === 'present') return undefined;
    if (asked === present) return present;
    const copy = asked === 'previous' ? this.copyBefore(present) : this.copyOf(asked);
    if (copy) return copy.version;
    const kept = this.keptVersions();
    throw new InputError({
      problem: `No copy of ${asked === 'previous' ? `a client older than ${present}` : `client ${asked}`} is kept here${kept && `, only of ${kept}`}.`,
      remedy: `Each real run keeps a copy of its client, and \`calibrate watch\` keeps one ahead of each upgrade. ${this.installation.howToKeep(asked === 'previous' ? 'VERSION' : asked)}`,
    });
  }

  private keptVersions(): string {
    return [...new Set(this.copies().map(({ version }) => version))].join(', ');
  }

  private notInstalled(problem: string): ExplainedError {
    const { agent, npmPackage } = this.installation;
    return new ExplainedError({
      problem,
      remedy: `Install ${AGENTS[agent].title} (\`npm install -g ${npmPackage}\`) and check that \`${agent} --version\` works.`,
    });
  }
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

const comparisonMarker = () => dataPath('client-comparison');

const COMPARISON_MS = 30 * DAY_MS;

/** Says that the user may want to compare the clients on either side of an upgrade, so that `clean` leaves both. */
export const expectComparison = () => writeAtomic(comparisonMarker(), '');

export function isComparisonExpected(): boolean {
  const markedMs = statSync(comparisonMarker(), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  return Date.now() - markedMs < COMPARISON_MS;
}
