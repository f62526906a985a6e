// Where a project's evidence lives. `results/` is a common name, so it is ours only if our own record says so.
import { spawnSync } from 'node:child_process';
import { chmodSync, existsSync, mkdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { sha256 } from '../../core/hash.ts';
import { hashFile, listFolder, readCached, writeAtomic } from './files.ts';
import { warn } from './warn.ts';

const IGNORE_ALL = '*\n';
/** Holds the hash of each file that we put at the top of the folder. */
const RECEIPTS = '.mirrored';

const usualDir = (projectDir: string) => join(projectDir, 'results');
const apartDir = (projectDir: string) => join(projectDir, '.calibrate', 'results');

/** The folder for a project's next run: `results/`, or `.calibrate/results/` where that is the user's. Nothing is written. */
export function resultsDir(projectDir: string): string {
  const [usual, apart] = [usualDir(projectDir), apartDir(projectDir)];
  return existsSync(apart) || (existsSync(usual) && !isOurs(usual)) ? apart : usual;
}

function isOurs(folder: string): boolean {
  const ignore = join(folder, '.gitignore');
  if (!existsSync(ignore) || readFileSync(ignore, 'utf8') !== IGNORE_ALL) return false;
  return listFolder(folder).some((name) => name === RECEIPTS || isRunFolder(folder, name));
}

const NamesItsRun = z.object({
  run_id: z.string(),
  machine: z.string().optional(),
  created_at: z.iso.datetime(),
});

/** Whether we made a folder. Each run, and each question to several machines, has a record that names it. */
export function isRunFolder(parent: string, name: string): boolean {
  const recordIn = (file: string) => readCached(join(parent, name, file), NamesItsRun);
  return (recordIn('run.json') ?? recordIn('question.json'))?.run_id === name;
}

/** A run's folder. One that lies among the user's own results stays where it is. */
export function runFolder(projectDir: string, id: string): string {
  const parent =
    isRunFolder(usualDir(projectDir), id) && id !== PREPARED ? usualDir(projectDir) : resultsDir(projectDir);
  return join(parent, id);
}

/** What `calibrate prepare` leaves to be looked at. It is not a run. */
export const PREPARED = 'prepared';

/** The ids of the project's runs, and of its questions to several machines. */
export function listRunIds(projectDir: string): string[] {
  const [usual, ours] = [usualDir(projectDir), resultsDir(projectDir)];
  const amongTheUsers = usual === ours ? [] : listFolder(usual).filter((name) => isRunFolder(usual, name));
  return [...new Set([...amongTheUsers, ...listFolder(ours)])].filter((id) => id !== PREPARED);
}

/** Makes the folder, private and out of git's sight. The same goes for any run that lies among the user's own results. */
export function openResultsDir(projectDir: string): string {
  const [usual, ours] = [usualDir(projectDir), resultsDir(projectDir)];
  mkdirSync(join(ours, RECEIPTS), { recursive: true, mode: 0o700 });
  hideFolder(ours);
  // Otherwise `go test ./...` would compile the models' edits as packages of the user's own module.
  if (existsSync(join(projectDir, 'go.mod')) && !existsSync(join(ours, 'go.mod')))
    writeAtomic(join(ours, 'go.mod'), 'module results\n', 0o600);
  if (usual === ours) return ours;
  for (const name of listFolder(usual)) if (isRunFolder(usual, name)) hideFolder(join(usual, name));
  // They are copies, which would be staged there and go stale.
  for (const name of listFolder(join(usual, RECEIPTS))) removeMirrored(usual, name);
  return ours;
}

/** A folder's own ignore file outranks all others, so git stages nothing in it. */
export function hideFolder(folder: string): void {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  chmodSync(folder, 0o700);
  if (!existsSync(join(folder, '.gitignore'))) writeAtomic(join(folder, '.gitignore'), IGNORE_ALL, 0o600);
}

/** For what was copied into a run's folder with modes of its own. */
export function makePrivate(folder: string): void {
  spawnSync('chmod', ['-R', 'go-rwx', folder]);
}

/** Puts a file at the top of the folder, unless one of the user's has its name. */
export function writeMirrored(folder: string, name: string, content: Buffer): void {
  removeMirrored(folder, name);
  if (existsSync(join(folder, name)))
    return warn(`${join(folder, name)} is not ours, so it is left as it is.`);
  writeAtomic(join(folder, RECEIPTS, name), sha256(content), 0o600);
  writeAtomic(join(folder, name), content, 0o600);
}

export function removeMirrored(folder: string, name: string): void {
  const [path, receipt] = [join(folder, name), join(folder, RECEIPTS, name)];
  if (existsSync(receipt) && hashFile(path) === readFileSync(receipt, 'utf8')) rmSync(path);
  rmSync(receipt, { force: true });
}
