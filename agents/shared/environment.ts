// What a client is given of the user's shell. Each agent adds what it needs by name, so no key gets in by chance.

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
