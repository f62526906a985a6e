// What a quick run adds to the client's own time, side by side with the client making the same two scripted repairs.
import { rmSync } from 'node:fs';
import { loadavg } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import { print, printTable } from '../client/terminal/output.ts';
import { findMachineEnv } from '../test/support/machine-env.ts';
import { createUser } from '../test/support/user.ts';
import { bareRepairs } from './bare-client.ts';

const ROUNDS = 7;
const IDLE_SECONDS = 120;
const REPORT_MEMORY =
  '--import=data:text/javascript,process.on(%22exit%22,()=>console.error(process.resourceUsage().maxRSS))';

const user = await createUser({ env: await findMachineEnv() });
const samples = new Map<string, number[]>();
const median = (name: string) => samples.get(name)?.toSorted((a, b) => a - b)[ROUNDS >> 1] ?? Number.NaN;

async function time(name: string, work: () => Promise<unknown>): Promise<void> {
  const started = performance.now();
  await work();
  samples.set(name, [...(samples.get(name) ?? []), (performance.now() - started) / 1000]);
}

async function succeed(args: string[], expected: string, env = {}): Promise<string> {
  const { stdout, stderr } = await user.start(args, env);
  if (!stdout.includes(expected)) throw new Error(stderr);
  return stderr;
}
const quickRun = (env = {}) => succeed(['run'], 'DECISION: USE_MEDIUM', env);

/** The CPU seconds that this user's processes have used, to the precision that `ps` gives. */
async function cpuSeconds(): Promise<number> {
  const pids = (await user.processes()).map((line) => Number.parseInt(line));
  const { stdout } = await execa('ps', ['-o', 'time=', '-p', pids.join(',')]);
  const seconds = (clock: string) => clock.split(':').reduce((total, part) => total * 60 + Number(part), 0);
  return stdout.split('\n').reduce((total, clock) => total + seconds(clock), 0);
}

async function withServe<Result>(work: () => Promise<Result>): Promise<Result> {
  const serve = user.calibrate('serve');
  await new Promise<void>((resolve) =>
    serve.stderr.on('data', (chunk: Buffer) => chunk.includes('Working as') && resolve()),
  );
  await sleep(3000); // It surveys the machine when it starts.
  try {
    return await work();
  } finally {
    serve.kill();
    await serve;
  }
}

try {
  await quickRun(); // Proves the sandbox for this client build.
  const peakMegabytes = Number((await quickRun({ NODE_OPTIONS: REPORT_MEMORY })).split('\n').at(-1)) / 1024;
  for (let round = 0; round < ROUNDS; round++) {
    await time('client alone', bareRepairs(user, 2, { sandboxed: false }));
    await time('client alone, in its sandbox', bareRepairs(user, 2, { sandboxed: true }));
    await time('run, starting its own server', quickRun);
    await withServe(() => time('run, with serve running', quickRun));
    await time('decide', () => succeed(['decide'], 'USE_MEDIUM'));
    await time('--help', () => succeed(['--help'], 'Usage'));
  }

  const [bare, sandboxed] = [median('client alone'), median('client alone, in its sandbox')];
  const row = (name: string) => {
    const seconds = median(name);
    const compared = name.startsWith('run')
      ? [seconds - bare, seconds - sandboxed, seconds / bare].map((value) => value.toFixed(2))
      : [];
    return [name, seconds.toFixed(2), ...compared];
  };
  printTable(
    [`Median of ${ROUNDS}`, 'Seconds', 'Added to the client', 'Added to it sandboxed', 'Ratio'],
    [...samples.keys()].map(row),
  );
  print(
    `Peak memory of the command: ${peakMegabytes.toFixed(0)} MB. Load average: ${loadavg()[0]?.toFixed(1)}.`,
  );

  const idle = await withServe(async () => {
    const before = await cpuSeconds();
    await sleep(IDLE_SECONDS * 1000);
    return (await cpuSeconds()) - before;
  });
  print(
    `An idle serve and its server used ${idle} s of CPU in ${IDLE_SECONDS} s: ${((100 * idle) / IDLE_SECONDS).toFixed(1)}% of a core.`,
  );
} finally {
  await user.api.close();
  rmSync(user.root, { recursive: true, force: true });
}
