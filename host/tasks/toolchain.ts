import { delimiter, dirname } from 'node:path';
import type { TaskSpec } from '../../core/tasks/task-file.ts';
import { isWithin } from '../paths.ts';
import type { Site } from '../site.ts';
import { installation } from './exposure.ts';
import { findPython } from './python.ts';
import { RUNNERS } from './runners/index.ts';
import type { Language } from './runners/runner.ts';

/** The part of a task that says how its tests are run. */
export type Setup = Pick<TaskSpec, 'runner' | 'command' | 'commit' | 'directory' | 'dependencies'>;

/** One thing that tests need from this machine: an interpreter, or installed packages. */
export interface Provision {
  readable: string[];
  hidden?: string[];
  /** A shell command that succeeds in the sandbox if this works there. */
  probe?: string;
  pythonVersion?: string;
  /** Adds it to a tree on disk, and gives the variables and the folders for PATH that lead to it. */
  attach(dir: string): { env?: Record<string, string>; path?: string[] };
}

const LANGUAGES: Record<Language, (setup: Setup, site: Site) => Promise<Provision[]>> = {
  async python(_setup, site) {
    const { executable, readable, version } = await findPython(site);
    // A cached module is reused when an edit keeps the file's size and falls within the same second.
    const env = { BENCHMARK_PYTHON: executable, PYTHONDONTWRITEBYTECODE: '1' };
    return [
      {
        readable,
        probe: '"$BENCHMARK_PYTHON" -c "import hmac, unittest"',
        pythonVersion: version,
        attach: () => ({ env, path: [dirname(executable)] }),
      },
    ];
  },
  // The Node.js that runs us is the one that the user's version manager chose, and is no shim.
  async node(_setup, site) {
    const bin = dirname(process.execPath);
    const readable = installation(process.execPath, [dirname(bin)], [], site);
    return [{ readable, probe: 'node --version', attach: () => ({ path: [bin] }) }];
  },
};

export async function findProvisions(setup: Setup, site: Site): Promise<Provision[]> {
  const languages = RUNNERS[setup.runner].languages.map((language) => LANGUAGES[language](setup, site));
  return (await Promise.all(languages)).flat();
}

/** Makes a tree on disk ready to run its tests. The model's sandbox and the grader's are both set up from this. */
export function equip(dir: string, provisions: Provision[], site: Site) {
  const attached = provisions.map((provision) => provision.attach(dir));
  const path = [...attached.flatMap(({ path = [] }) => path), ...site.path.split(delimiter)];
  const env: Record<string, string> = { PATH: [...new Set(path)].join(delimiter) };
  for (const each of attached) Object.assign(env, each.env);
  const hidden = provisions.flatMap(({ hidden = [] }) => hidden);
  const isHidden = (shown: string) => [...site.hidden, ...hidden].some((folder) => isWithin(folder, shown));
  const readable = [...new Set(provisions.flatMap((provision) => provision.readable))].filter(isHidden);
  return { env, readable, hidden };
}
