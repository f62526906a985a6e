import { existsSync, mkdirSync, realpathSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { launchOf, type ArmSetting } from '../../../core/experiment/arm.ts';
import { shellQuote } from '../../../core/text.ts';
import { clientTmpOf, type Sandbox, type Workspace } from '../../../host/system/sandbox/folders.ts';
import { keyHelper } from '../account/api-key.ts';
import { FAMILIES_ON_EVERY_PLAN } from '../account/attestation.ts';
import { PASSED_THROUGH } from '../account/routes.ts';
import { loginToken } from '../account/token.ts';
import { onDemandCallbacks, type Callbacks } from '../setup/on-demand.ts';
import { layOutSetup, type OpenSetup } from '../setup/stage.ts';
import { clientArguments, type Launch } from './flags.ts';

type Environment = Record<string, string>;

/** USER finds the login in the macOS keychain. */
const INHERITED = ['HOME', 'USER', 'LOGNAME', 'PATH', 'LANG', 'LC_ALL', 'LC_CTYPE', 'TMPDIR', 'TZ'];

export const SECRET_VARIABLES = ['CLAUDE_CODE_OAUTH_TOKEN', 'ANTHROPIC_API_KEY'];

export function baseEnvironment(): Environment {
  return {
    ...pick(INHERITED),
    CLAUDE_CODE_SKIP_PROMPT_HISTORY: '1',
    // No background model calls, and no upgrade in mid-run.
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
    DISABLE_AUTOUPDATER: '1',
    // Says when a turn that a background command set off has ended too.
    CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS: '1',
    // The default of ten would spend three minutes of a trial's time limit on an outage.
    CLAUDE_CODE_MAX_RETRIES: '4',
  };
}

/** The allow-list for a client that uses the user's login. */
export function loginEnvironment(): Environment {
  const token = loginToken();
  return { ...baseEnvironment(), ...pick(PASSED_THROUGH), ...(token && { CLAUDE_CODE_OAUTH_TOKEN: token }) };
}

/** With a folder of its own and no token, the client has no login that could pay in the key's place. */
export function meteredEnvironment(configDir: string): Environment {
  const passed = PASSED_THROUGH.filter((name) => !SECRET_VARIABLES.includes(name));
  return { ...baseEnvironment(), ...pick(passed), CLAUDE_CONFIG_DIR: configDir };
}

/** A throwaway home, a made-up key and no way out but the scripted API. */
export function scriptedEnvironment(apiUrl: string, home: string): Environment {
  return {
    ...baseEnvironment(),
    HOME: home,
    // A folder of its own also keeps the client away from the keychain's login.
    CLAUDE_CONFIG_DIR: `${home}/.claude`,
    ANTHROPIC_API_KEY: 'made-up-key',
    ANTHROPIC_BASE_URL: apiUrl,
    HTTPS_PROXY: apiUrl,
    NO_PROXY: '127.0.0.1',
  };
}

function pick(names: string[]): Environment {
  return Object.fromEntries(names.flatMap((name) => (process.env[name] ? [[name, process.env[name]]] : [])));
}

export interface Invocation {
  command: string[];
  cwd: string;
  env: Record<string, string>;
  callbacks?: Callbacks;
}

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
  const instructions = [setup?.instructions ?? [], launchOf(arm).instructions ?? []].flat();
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
  writeFileSync(shellStart, `export HOME=${shellQuote(home)}\n`);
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
    ...workspace.env,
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
