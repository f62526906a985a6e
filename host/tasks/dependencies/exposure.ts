import { existsSync, lstatSync, readlinkSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, resolve } from 'node:path';
import {
  cachePath,
  claudeConfigDir,
  configPath,
  dataPath,
  FIXTURES_DIR,
  isWithin,
} from '../../system/paths.ts';
import type { Sandbox } from '../../system/sandbox/folders.ts';

/** Whether showing this folder in the sandbox would show the home, the project or another secret whole. */
export function holdsSecrets(folder: string, sandbox: Sandbox): boolean {
  const secrets = [homedir(), FIXTURES_DIR, claudeConfigDir(), configPath(), dataPath(), cachePath()];
  return [...secrets, sandbox.projectDir, ...sandbox.hidden].some((secret) =>
    isWithin(real(folder), real(secret)),
  );
}

/**
 * What the sandbox must show for an installed program to run: each link on the way to it, and the folders
 * it was installed into. Of a folder that holds more, such as the home itself, only `parts` are shown.
 */
export function installation(
  program: string,
  prefixes: string[],
  parts: string[],
  sandbox: Sandbox,
): string[] {
  const isSafe = (path: string) => existsSync(path) && !holdsSecrets(path, sandbox);
  const whole = prefixes.filter(isSafe);
  const rest = [...linkChain(program), ...parts].filter((path) => !whole.some((dir) => isWithin(dir, path)));
  return [...new Set([...whole, ...rest.filter(isSafe)].flatMap((path) => [path, real(path)]))];
}

function linkChain(path: string): string[] {
  if (!lstatSync(path).isSymbolicLink()) return [path];
  return [path, ...linkChain(resolve(realpathSync(dirname(path)), readlinkSync(path)))];
}

function real(path: string): string {
  return existsSync(path) ? realpathSync(path) : path;
}
