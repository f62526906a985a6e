// What a trial adds to each agent's own time: the same scripted repair by the bare client, and as a whole trial.
import { cpSync, mkdtempSync, rmSync } from 'node:fs';
import { loadavg } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { print, printTable } from '../client/terminal/output.ts';
import { AGENT_NAMES, AGENTS } from '../core/experiment/agents.ts';
import { installCodex } from '../test/support/codex.ts';
import { findMachineEnv, findPython } from '../test/support/machine-env.ts';
import { createUser } from '../test/support/user.ts';
import { bareRepairs } from './bare-client.ts';

const ROUNDS = 7;
/** A ladder of this many pairs is timed against one of a single pair, which takes out what a run costs only once. */
const PAIRS = 5;

const ladder = (agent: string, pairs: number) => `rule: compare
baseline: { name: high, agent: ${agent}, effort: high }
candidates: [{ name: medium, effort: medium }]
tasks: [invoice]
limits: { max_pairs: ${pairs} }
`;
const files = AGENT_NAMES.flatMap((agent) =>
  [1, PAIRS].map((pairs) => [`experiments/${agent}-${pairs}.yaml`, ladder(agent, pairs)] as const),
);
const user = await createUser({ env: await findMachineEnv(), files: Object.fromEntries(files) });
const codex = await installCodex(user);

async function run(name: string): Promise<void> {
  const { stdout, stderr } = await user.calibrate('run', name, '--yes', '--fresh');
  if (!stdout.includes('COMPARED')) throw new Error(stderr);
}

/** `codex exec`, in the sandbox that it has by default. */
function bareCodex(count: number): () => Promise<void> {
  const workspaces = Array.from({ length: count }, () => mkdtempSync(join(user.root, 'bare-')));
  for (const cwd of workspaces)
    cpSync(user.runs()[0]?.path('fixture', 'invoice', 'broken') ?? '', cwd, { recursive: true });
  const env = { ...user.env, BENCHMARK_PYTHON: findPython() };
  const flags =
    'exec --json --ephemeral --skip-git-repo-check --sandbox workspace-write --model gpt-6.2-sol --disable apps --disable plugins'.split(
      ' ',
    );
  return async () => {
    for (const cwd of workspaces) {
      const { stdout } = await execa(join(user.bin, 'codex'), [...flags, 'Mend it.'], {
        cwd,
        env,
        extendEnv: false,
        stdin: 'ignore',
      });
      if (!stdout.includes('Ran 3 tests')) throw new Error(`Bare Codex ran no tests: ${stdout}`);
    }
  };
}

async function seconds(work: () => Promise<void>): Promise<number> {
  const started = performance.now();
  await work();
  return (performance.now() - started) / 1000;
}

try {
  const bare = { claude: () => bareRepairs(user, 2, { sandboxed: true }), codex: () => bareCodex(2) };
  const samples = { claude: [] as [number, number][], codex: [] as [number, number][] };
  for (const agent of AGENT_NAMES) await run(`${agent}-1`); // Proves the sandbox for this build.
  for (let round = 0; round < ROUNDS; round++) {
    for (const agent of AGENT_NAMES) {
      const [short, long] = [
        await seconds(() => run(`${agent}-1`)),
        await seconds(() => run(`${agent}-${PAIRS}`)),
      ];
      samples[agent].push([(await seconds(bare[agent]())) / 2, (long - short) / (2 * (PAIRS - 1))]);
    }
  }
  const rows = AGENT_NAMES.map((agent) => {
    const median = (index: 0 | 1) =>
      samples[agent].map((sample) => sample[index]).sort((a, b) => a - b)[ROUNDS >> 1] ?? Number.NaN;
    const [alone, trial] = [median(0), median(1)];
    return [
      AGENTS[agent].title,
      ...[alone, trial, trial - alone, trial / alone].map((value) => value.toFixed(2)),
    ];
  });
  printTable([`Median of ${ROUNDS}`, 'Bare client, s', 'Trial, s', 'Added, s', 'Ratio'], rows);
  print(`Load average: ${loadavg()[0]?.toFixed(1)}.`);
} finally {
  await Promise.all([user.api.close(), codex.close()]);
  rmSync(user.root, { recursive: true, force: true });
}
