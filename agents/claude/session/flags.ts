import type { ArmSetting } from '../../../core/experiment/arm.ts';
import type { Settings } from '../../../core/experiment/parts/part.ts';
import { toolPrefixOf } from '../../../core/setup/parts.ts';
import { mergeSettings } from '../setup/without.ts';

/** Those of an everyday session, less the ones that reach the web, a schedule or another session. */
const USUAL_TOOLS = 'Agent,Bash,Edit,Read,Skill,ToolSearch,Write';

/** Of a user's own tools, those that stay inside the sandbox. The others are offered, and denied. */
const SANDBOXED_TOOLS =
  `${USUAL_TOOLS},Task,Glob,Grep,NotebookEdit,ReportFindings,TodoWrite,TaskCreate,TaskGet,TaskList,TaskOutput,TaskStop,TaskUpdate`.split(
    ',',
  );

export const STREAM_FLAGS = [
  '--input-format',
  'stream-json',
  '--output-format',
  'stream-json',
  '--verbose',
  '-p',
];

/** The user's own set-up, as it lies beside a workspace. */
export interface CarriedSetup {
  tools: string[];
  settings: Settings;
  pluginDirs: string[];
  serversFile: string;
  servers: string[];
}

interface Confinement {
  hidden: string[];
  readable: string[];
  writable: string[];
  readOnly: string[];
  /** Lets commands listen on macOS, and so reach every local port. */
  localPorts?: boolean;
  /** Variables that the client needs and the model's commands must not see. */
  secrets: string[];
}

export interface Launch {
  arm: ArmSetting;
  /** The tools to offer where there is no set-up to name them. By default the everyday ones. */
  tools?: string[] | undefined;
  maxTurns: number;
  confinement: Confinement;
  /** The folder that holds the arm's CLAUDE.md, if it has one. */
  notesDir: string | null;
  setup?: CarriedSetup | undefined;
}

export function clientArguments({
  arm,
  maxTurns,
  confinement,
  notesDir,
  tools = USUAL_TOOLS.split(','),
  setup,
}: Launch): string[] {
  const offered = setup?.tools ?? tools;
  const denied = offered.filter((tool) => !SANDBOXED_TOOLS.includes(tool));
  const servers = setup?.servers.map((server) => toolPrefixOf(server).slice(0, -2)) ?? [];
  const allowed = [...offered.filter((tool) => !denied.includes(tool)), ...servers];
  // A rule that denies a tool would take it out of the request. One that asks is refused, since nobody answers.
  // An isolated subagent works in the cloud, or has git run outside the sandbox.
  const guards = { permissions: { ask: denied, deny: ['Agent(isolation:*)'] } };
  return [
    ['--restricted', '--model', arm.model, ...(arm.effort ? ['--effort', arm.effort] : [])],
    ['--tools', offered.join(','), '--allowedTools', allowed.join(',')],
    [
      ...(setup ? ['--mcp-config', setup.serversFile] : ['--disallowedTools', 'mcp__*']),
      '--strict-mcp-config',
    ],
    ['--permission-mode', 'dontAsk', '--no-session-persistence'],
    ['--max-turns', String(maxTurns)],
    [
      '--settings',
      JSON.stringify(
        mergeSettings([setup?.settings ?? {}, arm.settings ?? {}, guards, strictSettings(confinement)]),
      ),
    ],
    notesDir ? ['--add-dir', notesDir] : [],
    setup?.pluginDirs.flatMap((dir) => ['--plugin-dir', dir]) ?? [],
    setup ? ['--include-hook-events'] : [],
    // Partial messages tell long thinking from a dead connection.
    ['--include-partial-messages', ...STREAM_FLAGS],
  ].flat();
}

function strictSettings({ hidden, readable, writable, readOnly, localPorts, secrets }: Confinement) {
  return {
    // Otherwise two refusals hand the work to another model.
    switchModelsOnFlag: false,
    sandbox: {
      enabled: true,
      failIfUnavailable: true,
      allowUnsandboxedCommands: false,
      filesystem: { denyRead: hidden, allowRead: readable, allowWrite: writable, denyWrite: readOnly },
      network: { allowedDomains: [], ...(localPorts && { allowLocalBinding: true }) },
      credentials: { envVars: secrets.map((name) => ({ name, mode: 'deny' })) },
    },
    // denyWrite binds Bash alone.
    permissions: { deny: readOnly.flatMap((path) => [`Edit(/${path})`, `Edit(/${path}/**)`]) },
  };
}
