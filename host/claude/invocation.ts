import { existsSync, mkdirSync, realpathSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { clientArguments, type Launch } from '../../core/claude/launch.ts';
import type { Arm } from '../../core/plan.ts';
import { clientTmpOf, type Site } from '../site.ts';
import type { Workspace } from '../tasks/task.ts';
import { loginEnvironment, scriptedEnvironment, SECRET_VARIABLES } from './environment.ts';

export interface Invocation {
  command: string[];
  cwd: string;
  env: Record<string, string>;
}

export interface Staging extends Pick<Launch, 'maxTurns'> {
  clientPath: string;
  arm: Omit<Arm, 'name'>;
  site: Site;
  /** A folder of this attempt's own, beside the workspace or around it. */
  scratch: string;
  workspace: Omit<Workspace, 'hash'>;
  /** The scripted API, or null to use the user's login. */
  scriptedUrl: string | null;
}

/** Lays out what one client process needs around its workspace, and gives the way to start it. */
export function stageClient({
  clientPath,
  arm,
  site,
  scratch,
  workspace,
  scriptedUrl,
  maxTurns,
}: Staging): Invocation {
  const folder = (name: string) => {
    mkdirSync(join(scratch, name), { recursive: true });
    return join(scratch, name);
  };
  const notesDir = arm.claude_md ? folder('notes') : null;
  if (notesDir) writeFileSync(join(notesDir, 'CLAUDE.md'), arm.claude_md?.text ?? '');
  // By default all clients share one writable temporary folder, where one arm could find another's work.
  const tmpDir = clientTmpOf(scratch);
  mkdirSync(tmpDir, { recursive: true, mode: 0o700 });

  const env: Record<string, string> = {
    ...(scriptedUrl ? scriptedEnvironment(scriptedUrl, folder('home')) : loginEnvironment()),
    PATH: site.path,
    ...workspace.env,
    CLAUDE_CODE_TMPDIR: tmpDir,
    ...(notesDir && { CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD: '1' }),
  };
  const confinement = {
    hidden: [...site.hidden, ...workspace.hidden],
    readable: [workspace.dir, tmpDir, ...site.readable, ...workspace.readable],
    writable: [tmpDir],
    readOnly: [...workspace.readOnly, ...sharedTmp()],
    localPorts: workspace.localPorts ?? false,
    secrets: SECRET_VARIABLES.filter((name) => name in env),
  };
  return {
    command: [clientPath, ...clientArguments({ arm, maxTurns, confinement, notesDir })],
    cwd: workspace.dir,
    env,
  };
}

/** The client lets every session write here, whatever its own folder. Only on macOS could one also create it. */
function sharedTmp(): string[] {
  const folder = join(realpathSync('/tmp'), 'claude');
  return process.platform === 'darwin' || existsSync(folder) ? [folder] : [];
}
