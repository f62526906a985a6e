import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { plainArm } from '../../../core/experiment/arm.ts';
import { slug } from '../../../core/names.ts';
import { listFolder, readCached, writeJson } from '../../../host/system/files.ts';
import { dataPath } from '../../../host/system/paths.ts';
import { withScratch, type Sandbox } from '../../../host/system/sandbox/folders.ts';
import { compareVersions, type Client } from '../../shared/executables.ts';
import { executables } from '../executables.ts';
import { launchForFree } from '../rehearsal/free-launch.ts';
import type { ApiRequest } from '../rehearsal/scripted-api.ts';
import { stageClient } from '../session/launch.ts';
import { compareSnapshots, type UpgradeChanges } from './compare.ts';
import { ClientSnapshot, snapshotOf } from './snapshot.ts';

/** What each client version sent for one model. It is data and not cache, since an old client is soon gone. */
export class ClientHistory {
  private readonly model: string;
  private readonly sandbox: Sandbox;
  private readonly signal: AbortSignal | undefined;

  constructor(model: string, sandbox: Sandbox, signal?: AbortSignal) {
    this.model = model;
    this.sandbox = sandbox;
    this.signal = signal;
  }

  /** Those that have been seen, or that a run has kept a copy of. Oldest first. */
  versions(): string[] {
    const seen = listFolder(this.path()).flatMap((file) => /^(.+)\.json$/.exec(file)?.[1] ?? []);
    return [...new Set([...seen, ...executables.copies().map(({ version }) => version)])].sort(
      compareVersions,
    );
  }

  async ofClient(client: Client): Promise<ClientSnapshot> {
    const stored = this.stored(client.version);
    if (stored) return stored;
    const snapshot = await observeClient(client, this.model, this.sandbox, this.signal);
    writeJson(this.path(`${client.version}.json`), snapshot);
    return snapshot;
  }

  async ofVersion(version: string): Promise<ClientSnapshot | undefined> {
    const copy = executables.copies().find((each) => each.version === version);
    return this.stored(version) ?? (copy && this.ofClient(await executables.identify(copy.path)));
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
  sandbox: Sandbox,
  signal?: AbortSignal,
): Promise<UpgradeChanges | undefined> {
  const history = new ClientHistory(model, sandbox, signal);
  const after = await history.ofClient(client);
  const before = await history.before(client.version);
  return before && compareSnapshots(before, after);
}

/** Rehearses a client with no `--effort`: on the model, on its family's alias, and on the default model. */
export async function observeClient(
  client: Client,
  model: string,
  sandbox: Sandbox,
  signal?: AbortSignal,
): Promise<ClientSnapshot> {
  const family = /^claude-([a-z]+)-/.exec(model)?.[1] ?? model;
  const requests = await Promise.all(
    [...new Set([model, family, 'default'])].map(async (asked) => ({
      asked,
      body: await firstRequest(client, asked, sandbox, signal),
    })),
  );
  const defaults = requests.map(({ asked, body }) => ({
    asked,
    model: body.model,
    effort: body.output_config?.effort ?? null,
  }));
  return { ...snapshotOf(client.version, requests[0]?.body, defaults), model };
}

function firstRequest(
  client: Client,
  model: string,
  sandbox: Sandbox,
  signal?: AbortSignal,
): Promise<ApiRequest['body']> {
  return withScratch(sandbox, async (scratch) => {
    const workspace = { dir: join(scratch, 'work'), env: {}, readable: [], readOnly: [], hidden: [] };
    mkdirSync(workspace.dir);
    const staging = {
      clientPath: client.path,
      arm: plainArm(model),
      sandbox,
      scratch,
      workspace,
      maxTurns: 1,
      // Every recorded version was asked with these, and another list would read as a change.
      tools: ['Bash', 'Edit', 'Read'],
    };
    return (await launchForFree((scriptedUrl) => stageClient({ ...staging, scriptedUrl }), { signal }))
      .firstRequest;
  });
}
