import { slug } from '../../core/names.ts';
import { compareSnapshots, type UpgradeChanges } from '../../core/upgrade/compare.ts';
import { ClientSnapshot } from '../../core/upgrade/snapshot.ts';
import { identifyClient, type Client } from '../claude/locate.ts';
import { clientCopies, compareVersions } from '../claude/copies.ts';
import { listFolder, readCached, writeJson } from '../files.ts';
import { dataPath } from '../paths.ts';
import type { Site } from '../site.ts';
import { observeClient } from './observe.ts';

/** What each client version sent for one model. It is data and not cache, since an old client is soon gone. */
export class ClientHistory {
  private readonly model: string;
  private readonly site: Site;
  private readonly signal: AbortSignal | undefined;

  constructor(model: string, site: Site, signal?: AbortSignal) {
    this.model = model;
    this.site = site;
    this.signal = signal;
  }

  /** Those that have been seen, or that a run has kept a copy of. Oldest first. */
  versions(): string[] {
    const seen = listFolder(this.path()).flatMap((file) => /^(.+)\.json$/.exec(file)?.[1] ?? []);
    return [...new Set([...seen, ...clientCopies().map(({ version }) => version)])].sort(compareVersions);
  }

  async ofClient(client: Client): Promise<ClientSnapshot> {
    const stored = this.stored(client.version);
    if (stored) return stored;
    const snapshot = await observeClient(client, this.model, this.site, this.signal);
    writeJson(this.path(`${client.version}.json`), snapshot);
    return snapshot;
  }

  async ofVersion(version: string): Promise<ClientSnapshot | undefined> {
    const copy = clientCopies().find((each) => each.version === version);
    return this.stored(version) ?? (copy && this.ofClient(await identifyClient(copy.path)));
  }

  /** The snapshot of the newest version that is older than this one. */
  async before(version: string): Promise<ClientSnapshot | undefined> {
    const previous = this.versions().findLast((each) => compareVersions(each, version) < 0);
    return previous === undefined ? undefined : this.ofVersion(previous);
  }

  private stored(version: string): ClientSnapshot | undefined {
    return readCached(this.path(`${version}.json`), ClientSnapshot);
  }

  private path(...file: string[]): string {
    return dataPath('client-history', slug(this.model, 'model'), ...file);
  }
}

/** Records this client, for free, and compares it with the version before. Undefined if none is known. */
export async function whatChanged(
  client: Client,
  model: string,
  site: Site,
  signal?: AbortSignal,
): Promise<UpgradeChanges | undefined> {
  const history = new ClientHistory(model, site, signal);
  const after = await history.ofClient(client);
  const before = await history.before(client.version);
  return before && compareSnapshots(before, after);
}
