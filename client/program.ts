import { Command } from 'commander';
import { AGENT_COMMANDS } from '../agents/index.ts';
import manifest from '../package.json' with { type: 'json' };

type Entry = [name: string, summary: string, load: () => Promise<{ declare(command: Command): void }>];

/** What `calibrate --help` lists. A command's own file has its arguments, its flags and its work. */
const COMMANDS: Record<string, Entry[]> = {
  'Start here:': [
    ['start', 'go from this repository to a verdict, with one question', () => import('./commands/start.ts')],
    [
      'status',
      'show standing verdicts and their freshness, live runs and machines',
      () => import('./commands/status.ts'),
    ],
    ['report', 'print a run as Markdown, HTML, CSV or JSON', () => import('./commands/report.ts')],
    [
      'apply',
      "put a study's verdict into your agent's settings, or your CLAUDE.md",
      () => import('./commands/apply.ts'),
    ],
  ],
  'Step by step:': [
    ['init', 'set a repository up for a study on its own tasks', () => import('./commands/init.ts')],
    ['tasks', 'list, prove and make tasks', () => import('./commands/tasks/tasks.ts')],
    ['run', 'run an experiment, or resume its unfinished run', () => import('./commands/run/run.ts')],
    [
      'prepare',
      'pass every gate before the first model call, and estimate the cost',
      () => import('./commands/prepare.ts'),
    ],
    ['cancel', 'give up an unfinished run', () => import('./commands/cancel.ts')],
    ['attest', 'record that your subscription covers the calls, or store an API key', AGENT_COMMANDS.attest],
    ['doctor', 'check this machine, with a remedy for each fault', () => import('./commands/doctor.ts')],
  ],
  'Evidence:': [
    ['history', 'list past runs', () => import('./commands/history.ts')],
    ['decide', 'give the verdict that a results file supports', () => import('./commands/decide.ts')],
    [
      'verify',
      'work a verdict out again from raw output, edits and hashes',
      () => import('./commands/verify.ts'),
    ],
    [
      'profile',
      "save an arm's style, and rank other arms by distance to it",
      () => import('./commands/profile.ts'),
    ],
  ],
  'Where tokens go:': [
    [
      'audit',
      'measure where tokens go: transcripts, hooks and context; read-only, with no model call',
      AGENT_COMMANDS.audit,
    ],
    [
      'stop-gate',
      'a Stop hook that runs a chain of Stop hooks under one budget of blocks',
      AGENT_COMMANDS['stop-gate'],
    ],
  ],
  'Machines:': [
    ['serve', 'keep the embedded server, its UI and a worker alive', () => import('./commands/serve.ts')],
    [
      'worker',
      'work for the server in TEMPORAL_ADDRESS',
      () => import('./commands/serve.ts').then(({ declareWorker }) => ({ declare: declareWorker })),
    ],
    ['watch', 'recalibrate after each client upgrade', () => import('./commands/watch.ts')],
  ],
  'Upkeep:': [
    [
      'service',
      'keep `serve` or `worker` alive under launchd or systemd',
      () => import('./commands/service.ts'),
    ],
    [
      'changes',
      'show what a client upgrade changed in what is sent to the model, for free',
      AGENT_COMMANDS.changes,
    ],
    [
      'clean',
      'remove caches, unused client copies and stale workspaces',
      () => import('./commands/clean.ts'),
    ],
  ],
};

/** Loads only the commands that `words` name, so that none pays for another's imports. */
export async function createProgram(words: string[]): Promise<Command> {
  const program = new Command('calibrate')
    .description(
      'Find out, with evidence, whether a cheaper Claude Code or Codex setting does your work as well.',
    )
    .version(manifest.version)
    .option('-C, --directory <dir>', 'the project folder (default: the working directory)')
    .configureHelp({ showGlobalOptions: true })
    .showHelpAfterError('Add --help to see the usage.')
    .exitOverride();
  for (const [group, entries] of Object.entries(COMMANDS)) {
    for (const [name, summary, load] of entries) {
      const command = program.command(name).description(summary).helpGroup(group);
      if (words.includes(name)) (await load()).declare(command);
    }
  }
  return program;
}
