import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { execa } from 'execa';
import * as z from 'zod';
import type { Agents } from '../../agents/agent.ts';
import { clientCopiesDir } from '../../agents/shared/executables.ts';
import { errorCode } from '../../core/errors.ts';
import { isServerRunning } from '../../host/machine/server.ts';
import { armClientsOf, clientOf } from '../../host/run/context.ts';
import type { Run } from '../../host/run/run.ts';
import { listFolder, readCached } from '../../host/system/files.ts';
import { cachePath, isWithin } from '../../host/system/paths.ts';
import { openScratch, removeUntrusted, scratchOwner } from '../../host/system/sandbox/folders.ts';
import { copiesToCompare } from './comparison.ts';
import { isRunning, neededBy, neededNow, surveyNeeds, type Needs } from './needs.ts';

/** Something that the product has left on this machine. */
export interface Leftover {
  kind: 'cache' | 'client' | 'workspace' | 'tools' | 'schedule' | 'service' | 'evidence';
  name: string;
  bytes: number | null;
  /** Why it has to stay, if it has to. */
  keptBecause: string | undefined;
  remove(): Promise<unknown>;
}

export async function folderLeftover(
  kind: Leftover['kind'],
  path: string,
  keptBecause?: string,
): Promise<Leftover> {
  const { stdout } = await execa('du', ['-sk', path], { reject: false });
  const bytes = (Number.parseInt(stdout) || 0) * 1024;
  return { kind, name: path, bytes, keptBecause, remove: () => removeUntrusted(path) };
}

/** Tools take a download to replace, and the stop gate's counts belong to sessions that may be open. */
const ONLY_WITH_ALL = ['tools', 'stop-gate'];

export function cacheLeftovers(needs: Needs, all: boolean): Promise<Leftover[]> {
  return Promise.all(
    listFolder(cachePath())
      .filter((name) => all || !ONLY_WITH_ALL.includes(name))
      .map((name) => {
        if (name !== 'tools') return folderLeftover('cache', cachePath(name), neededNow(needs));
        const reason = isServerRunning() ? 'the Temporal server is running' : neededBy(needs, () => true);
        return folderLeftover('tools', cachePath(name), reason);
      }),
  );
}

/** Enough to compare an upgrade with what came before it. */
const RECENT_COPIES = 3;

/** With `all`, only an unfinished run keeps a copy. */
export async function clientLeftovers(agents: Agents, projectDir: string, all: boolean): Promise<Leftover[]> {
  const toCompare = await Promise.all(
    (all ? [] : agents.all).map((agent) => copiesToCompare(agent, projectDir)),
  );
  const compared = new Map(toCompare.flatMap((reasons) => [...reasons]));
  const needs = surveyNeeds(projectDir);
  const folders = listFolder(clientCopiesDir()).map((build) => join(clientCopiesDir(), build));
  return Promise.all(
    folders.map((folder) => folderLeftover('client', folder, whyKept(needs, folder) ?? compared.get(folder))),
  );
}

/** The client upgrades most days and each copy is some 300 MB, so old ones go without being asked. */
export async function dropOldClients(agents: Agents, projectDir: string): Promise<void> {
  for (const agent of agents.all) {
    const old = agent.executables.copies().slice(0, -RECENT_COPIES);
    if (old.length === 0) continue;
    const compared = await copiesToCompare(agent, projectDir);
    const needs = surveyNeeds(projectDir);
    for (const { folder } of old)
      if (!whyKept(needs, folder) && !compared.has(folder))
        await rm(folder, { recursive: true, force: true });
  }
}

function whyKept(needs: Needs, folder: string): string | undefined {
  return neededBy(needs, (run) => {
    const client = clientOf(run);
    // A run that has not named its client yet may be making this very copy.
    if (!client) return isRunning(run);
    return [client, ...armClientsOf(run).values()].some(({ path }) => isWithin(folder, path));
  });
}

/** The scratch folders of processes that died. One may hold a paid repair that its run has yet to grade. */
export function workspaceLeftovers(projectDir: string, needs: Needs): Promise<Leftover[]> {
  const root = openScratch(projectDir);
  return Promise.all(
    listFolder(root)
      .filter((name) => hasDied(scratchOwner(name)))
      .map((name) => join(root, name))
      .map((folder) =>
        folderLeftover(
          'workspace',
          folder,
          neededBy(needs, (run) => scratchFoldersOf(run).includes(folder)),
        ),
      ),
  );
}

function hasDied(pid: number | undefined): boolean {
  try {
    return pid !== undefined && !process.kill(pid, 0);
  } catch (error) {
    return errorCode(error) === 'ESRCH';
  }
}

function scratchFoldersOf(run: Run): string[] {
  return listFolder(run.path('trials')).flatMap((label) =>
    listFolder(run.path('trials', label))
      .filter((file) => file.startsWith('start-'))
      .flatMap(
        (file) =>
          readCached(run.path('trials', label, file), z.object({ scratch: z.string() }))?.scratch ?? [],
      ),
  );
}
