import { existsSync, mkdirSync, realpathSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { FAMILIES_ON_EVERY_PLAN } from '../../../core/evidence/subscription.ts';
import type { ArmSetting } from '../../../core/experiment/arm.ts';
import { exportsOf, shellQuote } from '../../../core/text.ts';
import { clientTmpOf, type Sandbox, type Workspace } from '../../../host/system/sandbox/folders.ts';
import { keyHelper } from '../account/api-key.ts';
import { onDemandCallbacks } from '../setup/on-demand.ts';
import { layOutSetup, type OpenSetup } from '../setup/stage.ts';
import {
  loginEnvironment,
  meteredEnvironment,
  scriptedEnvironment,
  SECRET_VARIABLES,
  type Invocation,
} from './environment.ts';
import { clientArguments, type Launch } from './flags.ts';

export interface Staging extends Pick<Launch, 'maxTurns' | 'tools'> {
  clientPath: string;
  arm: ArmSetting;
  /** Its share of the user's own set-up. */
  setup?: OpenSetup | undefined;
  sandbox: Sandbox;
  /** A folder of this attempt's own, beside the workspace or around it. */
  scratch: string;
  workspace: Omit<Workspace, 'hash'>;
  /** The scripted API, or null to use the user's login. */
  scriptedUrl: string | null;
  /** The stored API key pays, in place of the login. */
  metered?: boolean | undefined;
  /** Keeps subagents to the models that every plan includes. */
  withoutFable?: boolean | undefined;
}

/** Lays out what one client process needs around its workspace, and gives the way to start it. */
export function stageClient({
  clientPath,
  arm,
  setup,
  sandbox,
  scratch,
  workspace,
  scriptedUrl,
  metered,
  withoutFable,
  maxTurns,
  tools,
}: Staging): Invocation {
  const folder = (name: string) => {
    mkdirSync(join(scratch, name), { recursive: true });
    return join(scratch, name);
  };
  // By default all clients share one writable temporary folder, where one arm could find another's work.
  const tmpDir = clientTmpOf(scratch);
  mkdirSync(tmpDir, { recursive: true, mode: 0o700 });
  const instructions = [setup?.instructions ?? [], arm.claude_md?.text ?? []].flat();
  // The client tells the model this folder's path some twenty times, so a set-up's is a short one.
  const notesDir = setup ? join(tmpDir, 'notes') : instructions.length > 0 ? join(scratch, 'notes') : null;
  if (notesDir) {
    mkdirSync(notesDir, { recursive: true });
    writeFileSync(join(notesDir, 'CLAUDE.md'), instructions.join('\n\n'));
  }
  const carried = setup && layOutSetup(setup, join(tmpDir, 'notes'), join(scratch, 'servers.json'));

  // A Mac refuses to read the hidden home, and git and others take that for a fault. The client needs it for its login.
  const home = workspace.home ?? folder('user');
  const shellStart = join(scratch, 'shell-start.sh');
  // The client runs outside the sandbox, so a task's variables, and folders that the model can write to, are for its commands alone.
  const { PATH = sandbox.path, ...variables } = workspace.env;
  const exports = exportsOf({ ...variables, HOME: home });
  writeFileSync(shellStart, `${exports}export PATH=${shellQuote(PATH)}:"$PATH"\n`);
  // Otherwise every trial would share one folder for a plugin's data, among the user's own.
  const pluginData = carried?.pluginDirs.length ? [folder('plugins/data')] : [];

  const payer = () => (metered ? meteredEnvironment(folder('config')) : loginEnvironment());
  const settings = {
    ...arm.settings,
    ...(metered && { apiKeyHelper: keyHelper() }),
    ...(withoutFable && { availableModels: FAMILIES_ON_EVERY_PLAN }),
  };
  const env: Record<string, string> = {
    ...(scriptedUrl ? scriptedEnvironment(scriptedUrl, folder('home')) : payer()),
    PATH: sandbox.path,
    CLAUDE_CODE_TMPDIR: tmpDir,
    CLAUDE_ENV_FILE: shellStart,
    ...(notesDir && { CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD: '1' }),
    ...(pluginData.length > 0 && { CLAUDE_CODE_PLUGIN_CACHE_DIR: join(scratch, 'plugins') }),
    // Unlike the flag, this outranks the effort that a subagent is called with, and that of its file or a skill's.
    ...(arm.effort && { CLAUDE_CODE_EFFORT_LEVEL: arm.effort }),
  };
  if (carried?.servers.length) {
    // The stand-ins are on loopback, where a proxy would not find them.
    const direct = [env['no_proxy'] ?? env['NO_PROXY'] ?? [], '127.0.0.1'].flat().join(',');
    Object.assign(env, { no_proxy: direct, NO_PROXY: direct });
  }
  const confinement = {
    hidden: [...sandbox.hidden, ...workspace.hidden],
    readable: [workspace.dir, home, tmpDir, ...pluginData, ...sandbox.readable, ...workspace.readable],
    // A plugin's hook may run what it finds among its data.
    writable: [home, tmpDir, ...(setup?.settings['disableAllHooks'] ? pluginData : [])],
    // The client would run a hook that the model wrote among a set-up's files.
    readOnly: [...workspace.readOnly, ...(setup && notesDir ? [notesDir] : []), ...sharedTmp()],
    localPorts: workspace.localPorts ?? false,
    secrets: SECRET_VARIABLES.filter((name) => name in env),
  };
  return {
    command: [
      clientPath,
      ...clientArguments({
        arm: { ...arm, settings },
        maxTurns,
        confinement,
        notesDir,
        setup: carried,
        tools,
      }),
    ],
    cwd: workspace.dir,
    env,
    ...(setup?.onDemand.length && {
      callbacks: onDemandCallbacks(setup.onDemand, workspace.dir, sandbox.projectDir),
    }),
  };
}

/** The client lets every session write here, whatever its own folder. Only on macOS could one also create it. */
function sharedTmp(): string[] {
  const folder = join(realpathSync('/tmp'), 'claude');
  return process.platform === 'darwin' || existsSync(folder) ? [folder] : [];
}
