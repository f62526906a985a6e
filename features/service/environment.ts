import { realpathSync } from 'node:fs';
import { delimiter, dirname, isAbsolute, resolve } from 'node:path';
import which from 'which';
import type { Agents } from '../../agents/agent.ts';
import { shellQuote } from '../../core/text.ts';
import { configPath } from '../../host/system/paths.ts';

export const environmentPath = () => configPath('service.env');

const CARRIED =
  /^(TEMPORAL_\w+|CALIBRATE_(TEMPORAL|BWRAP|SOCAT|RG|UI_URL|KEY)|XDG_(CONFIG|DATA|CACHE)_HOME|LANG|LC_ALL)$/;
const NAMES_A_PATH = /_(PATH|DIR|FILE|CERTS|CERT|CLIENT_KEY)$/;
const FROM_NPM = /\/node_modules\/\.bin$|\/node-gyp-bin$/;

/** What a worker needs of this shell's environment, since a service manager gives it almost none. */
export function serviceEnvironment(agents: Agents): Record<string, string> {
  const carried = Object.entries(process.env).flatMap(([name, value]) => {
    const wanted = CARRIED.test(name) || agents.all.some(({ variables }) => variables.includes(name));
    if (!wanted || !value) return [];
    return [[name, NAMES_A_PATH.test(name) && !isAbsolute(value) ? resolve(value) : value]];
  });
  return { PATH: servicePath(), ...Object.fromEntries(carried) };
}

export function renderEnvironment(variables: Record<string, string>): string {
  const lines = Object.entries(variables).map(([name, value]) => `export ${name}=${shellQuote(value)}`);
  return `# Written by \`calibrate service install\`, and read by /bin/sh as the worker starts.\n${lines.join('\n')}\n`;
}

/** The same program under its name on PATH if it has one there, since Homebrew's real path changes with each upgrade. */
export function nodeProgram(): string {
  const found = which.sync('node', { path: servicePath(), nothrow: true });
  return found && realpathSync(found) === realpathSync(process.execPath) ? found : process.execPath;
}

function servicePath(): string {
  const folders = (process.env['PATH'] ?? '')
    .split(delimiter)
    .filter((folder) => isAbsolute(folder) && !FROM_NPM.test(folder));
  return [...new Set([...folders, dirname(process.execPath), '/usr/bin', '/bin'])].join(delimiter);
}
