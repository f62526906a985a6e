import { existsSync, realpathSync, rmSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { execa, ExecaError } from 'execa';
import which from 'which';
import { ExplainedError, messageOf } from '../../core/errors.ts';
import { lastWords } from '../../core/tasks/judge.ts';
import { writeAtomic } from './files.ts';
import { withUserLock } from './lock.ts';
import { cachePath } from './paths.ts';

const TOOLS = {
  temporal: {
    conda: 'temporalio-cli=1.7.0',
    install:
      'Put the Temporal CLI (https://github.com/temporalio/cli/releases) on PATH, or name it in CALIBRATE_TEMPORAL.',
    onMac: 'Run: brew install temporal',
  },
  bwrap: { conda: 'bubblewrap', install: 'Run: sudo apt install bubblewrap' },
  socat: { conda: 'socat', install: 'Run: sudo apt install socat' },
  rg: { conda: 'ripgrep', install: 'Run: sudo apt install ripgrep' },
  /** For this project's own tests. A user's tasks run with the user's own pytest. */
  pytest: { conda: 'pytest-xdist', install: 'Run: python3 -m pip install pytest-xdist' },
  /** For the same: what applications need, in one environment. */
  initdb: { conda: 'postgresql python django psycopg2 uv bun pnpm', install: 'Install micromamba.' },
};
export type Tool = keyof typeof TOOLS;

/** macOS has its sandbox built in. */
export const SANDBOX_TOOLS: Tool[] = process.platform === 'linux' ? ['bwrap', 'socat', 'rg'] : [];

export const toolVariable = (tool: Tool) => `CALIBRATE_${tool.toUpperCase()}`;

/** A configured path, then PATH, then the cache. */
function findTool(tool: Tool): string | undefined {
  const configured = process.env[toolVariable(tool)];
  if (configured && !which.sync(configured, { nothrow: true })) {
    throw new ExplainedError({
      problem: `${toolVariable(tool)} does not name a program that can be run.`,
      remedy: 'Correct it, or unset it.',
    });
  }
  return which.sync(configured || tool, { nothrow: true }) ?? findCached(tool);
}

/** Finds a tool or installs it into the cache. `download` is the way left when there is no micromamba. */
export async function ensureTool(
  tool: Tool,
  download?: (destination: string) => Promise<void>,
): Promise<string> {
  return findTool(tool) ?? ensureCached(tool, download);
}

/** The cache's own copy of a tool, whatever is on PATH. */
export async function ensureCached(
  tool: Tool,
  download?: (destination: string) => Promise<void>,
): Promise<string> {
  return findCached(tool) ?? withUserLock(() => findCached(tool) ?? install(tool, download));
}

/** The sandbox's programs: the folders to put on PATH, and those to leave readable inside the sandbox. */
export async function ensureSandboxTools(): Promise<{ path: string; readable: string[] }> {
  const programs: string[] = [];
  for (const tool of SANDBOX_TOOLS) programs.push(await ensureTool(tool));
  const inherited = (process.env['PATH'] ?? '').split(delimiter);
  const added = programs.map((program) => dirname(program)).filter((folder) => !inherited.includes(folder));
  const readable = programs.flatMap((program) => {
    const real = realpathSync(program);
    return [program, real, join(dirname(real), '..', 'lib')];
  });
  return {
    path: [...new Set([...inherited, ...added])].join(delimiter),
    readable: [...new Set(readable)].filter((path) => existsSync(path)),
  };
}

export function installRemedy(tool: Tool, platform = process.platform): string {
  const ways = TOOLS[tool];
  return platform === 'darwin' && 'onMac' in ways ? ways.onMac : ways.install;
}

async function install(tool: Tool, download?: (destination: string) => Promise<void>): Promise<string> {
  const missing = (detail: string) =>
    new ExplainedError({
      problem: `${tool} is not installed${detail}`,
      remedy: installRemedy(tool),
    });
  const micromamba = which.sync('micromamba', { nothrow: true });
  if (!micromamba && !download) throw missing('.');

  const home = toolHome(tool);
  const program = join(home, 'bin', tool);
  process.stderr.write(`Installing ${tool} into ${home}\n`);
  rmSync(home, { recursive: true, force: true });
  try {
    if (!micromamba) await download?.(program);
    else {
      const args = [
        'create',
        '--yes',
        '--quiet',
        '--override-channels',
        '-c',
        'conda-forge',
        '-p',
        home,
        ...TOOLS[tool].conda.split(' '),
      ];
      await execa(micromamba, args, {
        env: { MAMBA_ROOT_PREFIX: cachePath('tools', 'mamba') },
        stdin: 'ignore',
      });
    }
  } catch (error) {
    const output = (error instanceof ExecaError && String(error.stderr ?? '')) || messageOf(error);
    throw missing(
      `, and it could not be fetched from ${micromamba ? 'conda-forge' : 'Temporal'}.${lastWords({ output })}`,
    );
  }
  writeAtomic(installedMarker(tool), '');
  return program;
}

function findCached(tool: Tool): string | undefined {
  return existsSync(installedMarker(tool)) ? join(toolHome(tool), 'bin', tool) : undefined;
}

const toolHome = (tool: Tool) => cachePath('tools', tool);
const installedMarker = (tool: Tool) => join(toolHome(tool), 'installed');
