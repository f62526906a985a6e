// Lays out what one Codex process needs around its workspace, and gives the way to start it.
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { StoredPart } from '../../core/setup/parts.ts';
import { exportsOf, shellQuote } from '../../core/text.ts';
import { isWithin } from '../../host/system/paths.ts';
import type { Sandbox, Workspace } from '../../host/system/sandbox/folders.ts';
import type { Applied } from '../agent.ts';
import { writeCarriedFiles } from '../shared/carried-files.ts';
import { pickVariables } from '../shared/environment.ts';
import type { Client } from '../shared/executables.ts';
import { PASSED_THROUGH, type Invocation } from './app-server.ts';
import { installedAt } from './executables.ts';
import { inOwnFolder, ownFolderIn, SCRIPTED_PROVIDER, scriptedProvider } from './folders.ts';

export const PROFILE = 'trial';

/**
 * Codex kills a command, and drops its output, as soon as its proxy refuses it anything, even a package manager's look
 * for an update. Without the proxy's address a connection merely fails, as it does for other agents.
 */
const WITHOUT_PROXY = `unset BASH_ENV ZDOTDIR $(env | sed -n 's/^\\([A-Za-z_]*[Pp][Rr][Oo][Xx][Yy]\\)=.*/\\1/p')\n`;

export interface Staging {
  client: Client;
  setting: Applied;
  /** The arm's share of the user's own set-up. */
  parts?: StoredPart[];
  sandbox: Sandbox;
  /** A folder of this attempt's own, beside the workspace or around it. */
  scratch: string;
  workspace: Omit<Workspace, 'hash'>;
  /** The scripted API, or null to use the user's plan. */
  scriptedUrl: string | null;
}

export interface Stage extends Invocation {
  provider: string;
  /** The only skills that the model may be offered. */
  skillsDir: string;
  /** What `config/read` must show. */
  guards: Record<string, unknown>;
}

export async function stageClient(staging: Staging): Promise<Stage> {
  const { client, setting, parts = [], sandbox, scratch, workspace, scriptedUrl } = staging;
  const [home, tmp, skillsDir] = [
    workspace.home ?? join(scratch, 'user'),
    commandTmpOf(scratch),
    join(ownFolderIn(scratch), 'skills'),
  ];
  const shellDir = join(scratch, 'shell');
  for (const folder of [home, tmp, skillsDir, shellDir]) mkdirSync(folder, { recursive: true, mode: 0o700 });
  // Codex runs outside the sandbox, so a task's variables, and folders that the model can write to, are for its commands alone.
  const { PATH = sandbox.path, ...variables } = workspace.env;
  writeFileSync(
    join(shellDir, '.zshenv'),
    `${WITHOUT_PROXY}${exportsOf({ ...variables, HOME: home })}export PATH=${shellQuote(PATH)}:"$PATH"\n`,
  );
  const notes = parts.flatMap(({ text }) => text ?? []);
  if (notes.length > 0) writeFileSync(join(ownFolderIn(scratch), 'AGENTS.md'), notes.join('\n\n'));
  for (const { files = {} } of parts) writeCarriedFiles(ownFolderIn(scratch), files);

  const filesystem = accessTo({
    readable: [
      ...(await installedAt(client, sandbox)),
      skillsDir,
      shellDir,
      ...INSTALLED,
      ...sandbox.readable,
      ...workspace.readable,
    ],
    // Codex keeps `.git` read-only unless it is named.
    writable: [workspace.dir, join(workspace.dir, '.git'), home, tmp],
    readOnly: workspace.readOnly,
    hidden: [...sandbox.hidden, ...workspace.hidden],
  });
  // On Linux the proxy gives commands a loopback of their own. It lets nothing out, since no host is allowed.
  const mayListen = process.platform !== 'darwin' || workspace.localPorts === true;
  const network = {
    enabled: mayListen,
    ...(process.platform === 'darwin' && mayListen && { allow_local_binding: true }),
  };
  const guards = {
    default_permissions: PROFILE,
    permissions: { [PROFILE]: { filesystem, network } },
    web_search: 'disabled',
    // A subagent can choose another model and effort, and its tokens are not in the thread's total.
    agents: { enabled: false },
    mcp_servers: {},
    notify: [],
  };
  const invocation = inOwnFolder(client, scratch, workspace.dir, {
    model: setting.model,
    ...(setting.effort && { model_reasoning_effort: setting.effort }),
    ...(scriptedUrl && scriptedProvider(scriptedUrl)),
    ...guards,
    approval_policy: 'never',
    // A login shell would replace the workspace's PATH.
    allow_login_shell: false,
    shell_environment_policy: {
      inherit: 'core',
      set: { TMPDIR: tmp, BASH_ENV: join(shellDir, '.zshenv'), ZDOTDIR: shellDir },
    },
    // The workspace's AGENTS.md is that of an old commit. An arm with the user's set-up gets today's.
    project_doc_max_bytes: 0,
    features: {
      network_proxy: mayListen,
      goals: false,
      image_generation: false,
      shell_snapshot: false,
      unbounded_connection_retries: false,
    },
  });
  const route = scriptedUrl
    ? { HTTPS_PROXY: scriptedUrl, NO_PROXY: '127.0.0.1' }
    : pickVariables(PASSED_THROUGH);
  return {
    ...invocation,
    command: [...invocation.command, '--strict-config'],
    env: {
      ...invocation.env,
      ...route,
      PATH: sandbox.path,
      // Codex runs git outside the sandbox, where it would obey a `.git` that the model has written.
      GIT_DIR: '/dev/null',
    },
    provider: scriptedUrl ? SCRIPTED_PROVIDER : 'openai',
    skillsDir,
    guards,
  };
}

/** The model's temporary folder. A Mac's trial cannot be shown any part of /tmp without the rest. */
export const commandTmpOf = (scratch: string) => join(scratch, 't');

/** Codex shows the first by itself. Programs are installed in the second. */
const MINIMAL = ['/bin', '/etc', '/lib', '/lib64', '/sbin', '/usr', '/private/etc'];
const INSTALLED = ['/opt', '/nix', '/gnu', '/snap', '/Applications', '/Library'];

/**
 * A list of what is shown, and not of what is hidden: on macOS a hidden folder hides all that it holds, the workspace
 * included. So a hidden path is named only where it would otherwise be seen.
 */
function accessTo({
  readable,
  writable,
  readOnly,
  hidden,
}: Record<'readable' | 'writable' | 'readOnly' | 'hidden', string[]>) {
  const shown = [...MINIMAL, ...readable, ...writable];
  const denied = hidden.filter((path) => shown.some((folder) => isWithin(folder, path)));
  const grant = (access: string, paths: string[]) =>
    paths.filter((path) => existsSync(path)).map((path) => [path, access] as const);
  return Object.fromEntries([
    [':minimal', 'read'],
    ...grant('read', readable),
    ...grant('write', writable),
    ...grant('read', readOnly),
    ...grant('deny', [...denied, ...(process.platform === 'darwin' ? ['/private/tmp'] : [])]),
  ]);
}
