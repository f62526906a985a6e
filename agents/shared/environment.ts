// The user's machine around a client. Of their shell, each agent adds what it needs by name, so no key gets in by chance.
import { statSync } from 'node:fs';
import { globSync } from 'tinyglobby';

/** USER finds a login in the macOS keychain. */
export const inheritedEnvironment = () =>
  pickVariables(['HOME', 'USER', 'LOGNAME', 'PATH', 'LANG', 'LC_ALL', 'LC_CTYPE', 'TMPDIR', 'TZ']);

export function pickVariables(names: string[]): Record<string, string> {
  return Object.fromEntries(names.flatMap((name) => (process.env[name] ? [[name, process.env[name]]] : [])));
}

/** A Mac that is left alone goes to sleep, and drops the connection of a paid trial. */
export function keepingAwake(command: string[], platform = process.platform): string[] {
  return platform === 'darwin' ? ['/usr/bin/caffeinate', '-i', ...command] : command;
}

/** When any file that fits this pattern was last written, or 0. */
export function lastWrittenMs(folder: string, pattern: string): number {
  return globSync(pattern, { cwd: folder, absolute: true }).reduce(
    (last, path) => Math.max(last, statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0),
    0,
  );
}
