import { realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, relative, resolve, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import envPaths from 'env-paths';
import { AGENTS, type AgentName } from '../../core/experiment/agents.ts';

/** This file is two levels down as source, and one when bundled into dist/. */
export const PACKAGE_DIR = realpathSync(
  fileURLToPath(new URL(import.meta.url.endsWith('.ts') ? '../..' : '..', import.meta.url)),
);
export const FIXTURES_DIR = join(PACKAGE_DIR, 'fixtures');

const folders = envPaths('effort-calibrator', { suffix: '' });

/** What the user wrote: the attestation, settings and token. */
export const configPath = (...parts: string[]) => join(folders.config, ...parts);
/** What must last: the server's database, locks, ledgers and the list of projects. */
export const dataPath = (...parts: string[]) => join(folders.data, ...parts);
/** What can be made again: tools, proofs and indexes. */
export const cachePath = (...parts: string[]) => join(folders.cache, ...parts);

/** Nobody but the user may look into these. */
export const ownFolders = () => [configPath(), dataPath(), cachePath()];
export const isInOwnFolders = (path: string) => ownFolders().some((folder) => isWithin(folder, path));

/** Where an agent keeps its login, settings and transcripts. */
export function agentFolder(name: AgentName): string {
  const { folder } = AGENTS[name];
  return process.env[folder.variable] || join(homedir(), folder.name);
}

/** Resolves a path as a user writes it, `~` included. */
export function resolveUserPath(from: string, path: string): string {
  return resolve(from, path.replace(/^~(?=\/|$)/, homedir));
}

export function isWithin(folder: string, path: string): boolean {
  return relative(folder, path).split(sep)[0] !== '..';
}
