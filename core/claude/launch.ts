import type { Arm } from '../experiment/plan.ts';

const TOOLS = 'Bash,Edit,Read';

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
  arm: Pick<Arm, 'model' | 'effort' | 'settings'>;
  maxTurns: number;
  confinement: Confinement;
  /** The folder that holds the arm's CLAUDE.md, if it has one. */
  notesDir: string | null;
}

export function clientArguments({ arm, maxTurns, confinement, notesDir }: Launch): string[] {
  return [
    ['--restricted', '--model', arm.model],
    arm.effort ? ['--effort', arm.effort] : [],
    ['--tools', TOOLS, '--allowedTools', TOOLS, '--disallowedTools', 'mcp__*', '--strict-mcp-config'],
    ['--permission-mode', 'dontAsk', '--no-session-persistence'],
    ['--max-turns', String(maxTurns)],
    ['--settings', JSON.stringify({ ...arm.settings, ...strictSettings(confinement) })],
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
