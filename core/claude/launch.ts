import { launchOf, type ArmSetting } from '../experiment/arm.ts';

const REPAIR_TOOLS = 'Bash,Edit,Read';
/** Those of an everyday session, less the ones that reach the web, a schedule or another session. */
const EVERYDAY_TOOLS = 'Agent,Bash,Edit,Read,Skill,ToolSearch,Write';

export interface Confinement {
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
  everydayTools?: boolean | undefined;
  maxTurns: number;
  confinement: Confinement;
  /** The folder that holds the arm's CLAUDE.md, if it has one. */
  notesDir: string | null;
}

export function clientArguments({ arm, maxTurns, confinement, notesDir, everydayTools }: Launch): string[] {
  const { flags, settings } = launchOf(arm);
  const tools = everydayTools ? EVERYDAY_TOOLS : REPAIR_TOOLS;
  return [
    ['--restricted', ...flags],
    ['--tools', tools, '--allowedTools', tools, '--disallowedTools', 'mcp__*', '--strict-mcp-config'],
    ['--permission-mode', 'dontAsk', '--no-session-persistence'],
    ['--max-turns', String(maxTurns)],
    ['--settings', JSON.stringify({ ...settings, ...strictSettings(confinement) })],
    notesDir ? ['--add-dir', notesDir] : [],
    // Partial messages tell long thinking from a dead connection.
    [
      '--input-format',
      'stream-json',
      '--output-format',
      'stream-json',
      '--verbose',
      '--include-partial-messages',
      '-p',
    ],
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
