// The programs that a project's commands name. Many are installed under the home folder, which the sandbox hides.
import { existsSync, mkdirSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { basename, dirname, isAbsolute, join } from 'node:path';
import { execa } from 'execa';
import which from 'which';
import * as z from 'zod';
import type { Cause } from '../../../core/errors.ts';
import { LOCK_FILES } from '../../../core/tasks/package-managers.ts';
import { ancestry } from '../../../core/tasks/paths.ts';
import { shellQuote } from '../../../core/text.ts';
import { readCached } from '../../system/files.ts';
import { FIXTURES_DIR, isWithin } from '../../system/paths.ts';
import type { Sandbox } from '../../system/sandbox/folders.ts';
import { ASKING, installation, wordsOf, type Commands, type Dependency, type Search } from './dependency.ts';
import { findPython } from './python.ts';

/** Those that a project's scripts or its instructions for the model may name. */
const USUAL = 'bun bunx deno uv uvx poetry pdm pipenv hatch poe tox nox just task make'.split(' ');
const OF_POSTGRES = ['initdb', 'pg_ctl', 'createdb', 'psql'];

/** An old commit may ask for other packages or another manager than those that are installed, and nothing can be fetched. */
const AS_INSTALLED: Record<string, string[]> = {
  pnpm: [
    ...['manage_package_manager_versions', 'package_manager_strict', 'verify_deps_before_run'].flatMap(
      (setting) => [`npm_config_${setting}=false`, `pnpm_config_${setting}=false`],
    ),
    'pnpm_config_pm_on_fail=ignore',
    'pnpm_config_runtime_on_fail=ignore',
  ],
  yarn: ['SKIP_YARN_COREPACK_CHECK=1', 'YARN_IGNORE_PATH=1', 'YARN_ENABLE_TELEMETRY=0'],
  uv: ['UV_NO_SYNC=1', 'UV_OFFLINE=1'],
};

/** Why a model could not run these tests here, though the grader can. Claude Code's sandbox lets no command give up root. */
export function obstacleToTrials(setup: Commands): Cause | undefined {
  if (process.getuid?.() !== 0 || !wordsOf(setup).includes('start-postgres')) return undefined;
  return {
    problem: 'PostgreSQL refuses to run as root, so in a trial the model could not run the tests.',
    remedy: 'Root can make and check these tasks, but use `calibrate run` as an ordinary user.',
  };
}

interface Program {
  name: string;
  command: string[];
  readable: string[];
}

/** A folder of the sandbox's own leads to each, past any shim that would look for it in the real home. */
export async function programsOf(search: Search): Promise<Dependency> {
  const { setup, sandbox, checkout } = search;
  const named = wordsOf(setup);
  const folders = checkout === null ? [] : ancestry(setup.directory).map((folder) => join(checkout, folder));
  const has = (path: string) => folders.some((folder) => existsSync(join(folder, path)));
  const managers = (['pnpm', 'yarn'] as const).filter((name) => LOCK_FILES[name].some(has));
  const wanted = [
    ...(setup.commit ? [...managers, ...USUAL] : []),
    ...(named.includes('start-postgres') ? OF_POSTGRES : []),
    ...(setup.runner === 'bun' ? ['bun'] : []),
    // The interpreters and the project's own packages come with their language.
    ...named.filter(
      (name) =>
        !/^(node|np[mx]|python.*|go|cargo)$/.test(name) &&
        !has(`node_modules/.bin/${name}`) &&
        !has(`.venv/bin/${name}`),
    ),
  ];
  const cwd = folders.find((folder) => existsSync(folder)) ?? sandbox.projectDir;
  const found = await Promise.all([...new Set(wanted)].map((name) => findOnce(name, cwd, sandbox)));
  const programs = found.filter((program) => program !== undefined);
  return {
    readable: programs.flatMap(({ readable }) => readable),
    attach(_, home) {
      const scripts = programs.map(({ name, command }): [string, string] => {
        const variables = (AS_INSTALLED[name] ?? []).map((each) => `export ${each}\n`).join('');
        return [name, `#!/bin/sh\n${variables}exec ${command.map(shellQuote).join(' ')} "$@"\n`];
      });
      if (named.includes('start-postgres'))
        scripts.push([
          'start-postgres',
          readFileSync(join(FIXTURES_DIR, 'drivers', 'start-postgres'), 'utf8'),
        ]);
      if (scripts.length === 0) return {};
      const bin = join(home, '.programs');
      mkdirSync(bin, { recursive: true });
      for (const [name, script] of scripts) writeFileSync(join(bin, name), script, { mode: 0o755 });
      return { path: [bin] };
    },
  };
}

const known = new WeakMap<Sandbox, Map<string, Promise<Program | undefined>>>();

function findOnce(name: string, cwd: string, sandbox: Sandbox): Promise<Program | undefined> {
  const programs = known.get(sandbox) ?? new Map<string, Promise<Program | undefined>>();
  known.set(sandbox, programs);
  const program = programs.get(`${cwd} ${name}`) ?? find(name, cwd, sandbox);
  programs.set(`${cwd} ${name}`, program);
  return program;
}

const Package = z.object({ bin: z.union([z.string(), z.object({})]) });

async function find(name: string, cwd: string, sandbox: Sandbox): Promise<Program | undefined> {
  const found = which.sync(name, { path: sandbox.path, nothrow: true });
  if (!found || !isAbsolute(found)) return undefined;
  const script = name === 'pnpm' || name === 'yarn' ? await scriptBehind(found, cwd) : undefined;
  const path = script ?? (await behindShim(found, cwd));
  const real = realpathSync(path);
  const isShown = !sandbox.hidden.some((folder) => isWithin(folder, real) || isWithin(folder, found));
  if (isShown && path === found && !AS_INSTALLED[name]) return undefined;

  const above = [1, 2, 3].map((levels) => join(real, '../'.repeat(levels), '.'));
  const prefixes = above
    .filter(
      (folder) => readCached(join(folder, 'package.json'), Package) || existsSync(join(folder, 'conda-meta')),
    )
    .filter((folder) => !existsSync(join(folder, '.git')))
    .slice(0, 1);
  // pipx, uv and Poetry's installer give a program an environment of its own.
  const python = join(dirname(real), 'python');
  const isPython = existsSync(join(real, '../../pyvenv.cfg')) && existsSync(python);
  return {
    name,
    // Some programs act by the name that they are called by.
    command: script ? [process.execPath, real] : [basename(real) === name ? real : path],
    readable: [
      ...installation(path, prefixes, [join(dirname(real), 'dist')], sandbox),
      ...(isPython ? (await findPython(sandbox, python)).readable : []),
    ],
  };
}

/** The version of a package manager that runs in this project, unless it is no script. */
async function scriptBehind(program: string, cwd: string): Promise<string | undefined> {
  const preload = JSON.stringify(join(FIXTURES_DIR, 'drivers', 'describe-program.cjs'));
  const env = { NODE_OPTIONS: `--require ${preload}`, COREPACK_ENABLE_NETWORK: '0' };
  const { stdout, failed } = await execa(program, ['--version'], { ...ASKING, cwd, env });
  const script = /^program: (.*\.[cm]?js|.*\/bin\/\w+)$/m.exec(stdout)?.[1];
  return !failed && script && existsSync(script) ? script : undefined;
}

async function behindShim(program: string, cwd: string): Promise<string> {
  const manager = /(mise|asdf|pyenv|nodenv)\/shims\/|(volta)\/bin\//.exec(program)?.slice(1).join('');
  if (!manager) return program;
  const { stdout, failed } = await execa(manager, ['which', basename(program)], { ...ASKING, cwd });
  return !failed && existsSync(stdout) ? stdout : program;
}
