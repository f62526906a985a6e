// One run with kills in it, for the crash test and the crash benchmark alike.
import { setTimeout as sleep } from 'node:timers/promises';
import { inOrder } from '../../agents/claude/rehearsal/scripted-api.ts';
import { listAsked } from '../../host/machine/combined.ts';
import { writeFiles } from './folders.ts';
import { auditPayments } from './payments.ts';
import { atMedium, CHECK, DONE, repairs, studyOfPairs } from './scripts.ts';
import type { User } from './user.ts';

const MACHINE = 'crash';
const REPLY_DELAY_MS = 100;
/** Ceilings for a hung run and a process that stays, not measures of speed. */
export const RUN_LIMIT_MS = 180_000;
const EXIT_LIMIT_MS = 15_000;

/** The ways to start a run, and what there is to kill in each. */
export const MODES = {
  alone: { args: ['run'], victims: ['command', 'server'] },
  detached: { args: ['run', '--detach'], victims: ['worker', 'server'] },
  jobs: { args: ['run', 'three', '--yes', '--fresh', '--jobs', '4'], victims: ['command', 'server'] },
  asked: { args: ['run', '--on', MACHINE], victims: ['command', 'worker', 'server'] },
} as const;
export type Mode = keyof typeof MODES;
export type Victim = 'command' | 'worker' | 'server';

export interface Round {
  mode: Mode;
  mediumRepairs: boolean;
  /** A kill waits until the API has had so many more requests, and then for so long. */
  kills: { victim: Victim; afterRequests: number; afterMs: number }[];
}

/** Whatever is killed is started again, as a user or a service manager would. The server is left to the product. */
export async function playRound(user: User, { mode, mediumRepairs, kills }: Round) {
  const script = mediumRepairs ? repairs : atMedium(inOrder([{ tools: [CHECK] }, DONE]));
  const payments = auditPayments(user, (request) => sleep(REPLY_DELAY_MS).then(() => script(request)));
  const earlier = { runs: user.runs().length, asked: listAsked(user.projectDir).length };
  const runs = () => user.runs().slice(earlier.runs);
  const isOver = () =>
    mode === 'asked'
      ? listAsked(user.projectDir)
          .slice(earlier.asked)
          .some(({ combined }) => combined)
      : runs().some((run) => !run.isUnfinished());

  const startWorker = () => launch(user, ['serve', '--machine', MACHINE]);
  const startCommand = () => launch(user, [...MODES[mode].args]);
  if (mode === 'jobs') writeFiles(user.projectDir, { 'experiments/three.yaml': studyOfPairs(3) });
  const worker = mode === 'alone' || mode === 'jobs' ? undefined : startWorker();
  if (worker) await waitFor(() => worker.said().includes('Working as'), RUN_LIMIT_MS);
  const processes = { worker, command: startCommand() };
  if (mode === 'detached') await processes.command.ended;
  const began = Date.now();

  const killed: Victim[] = [];
  for (const { victim, afterRequests, afterMs } of kills) {
    const due = user.api.requests.length + afterRequests;
    await waitFor(() => user.api.requests.length >= due || isOver(), RUN_LIMIT_MS);
    await sleep(afterMs);
    if (isOver()) break;
    if (!(victim === 'server' ? await killServer(user) : await processes[victim]?.kill('SIGKILL'))) continue;
    killed.push(victim);
    if (victim === 'worker') processes.worker = startWorker();
    if (victim === 'command' && !isOver()) processes.command = startCommand();
  }

  // A kill may make a bystander give up with a message, as when the server dies while it starts.
  const gaveUp: string[] = [];
  const ended = await waitFor(() => {
    if (isOver()) return true;
    for (const [name, start] of [
      ['worker', startWorker],
      ['command', startCommand],
    ] as const) {
      const each = processes[name];
      if (!each?.hasFailed() || gaveUp.length >= kills.length) continue;
      gaveUp.push(`${name}: ${each.said().trim().split('\n').at(-1)}`);
      processes[name] = start();
    }
    return false;
  }, RUN_LIMIT_MS);
  const durationMs = Date.now() - began;

  const exited = ended && (await waitFor(processes.command.hasEnded, RUN_LIMIT_MS));
  for (const each of Object.values(processes)) void each?.kill('SIGTERM');
  await waitFor(async () => (await user.processes()).length === 0, EXIT_LIMIT_MS);

  // Three pairs never settle a study.
  const wanted = mediumRepairs && mode !== 'jobs' ? 'USE_MEDIUM' : 'KEEP_HIGH';
  const found = runs()
    .map((run) => run.status().summary)
    .map((summary) => summary?.valid && summary.decision);
  const answer = listAsked(user.projectDir).slice(earlier.asked).at(-1)?.combined?.answers[MACHINE];
  const { paidTwice, cutShort } = payments.settle(runs());
  const faults = [
    ...(exited ? [] : [`hung: ${processes.command.said()}${processes.worker?.said() ?? ''}`]),
    ...(found.join() === wanted ? [] : [`verdict: wanted ${wanted}, found [${found.join()}]`]),
    ...(mode !== 'asked' || answer?.state === 'finished'
      ? []
      : [`verdict: the machine answered ${JSON.stringify(answer)}`]),
    ...paidTwice.map((effort) => `paid twice: ${effort}`),
    ...(await user.processes()).map((line) => `process left: ${line.slice(0, 200)}`),
  ];
  return { killed, faults, gaveUp, cutShort, durationMs };
}

export function launch(user: User, args: string[]) {
  const child = user.start(args);
  let said = '';
  child.stderr.on('data', (chunk: Buffer) => (said += chunk.toString()));
  const hasEnded = () => child.exitCode !== null || child.signalCode !== null;
  return {
    ended: child,
    hasEnded,
    hasFailed: () => Boolean(child.exitCode),
    said: () => said,
    /** Whether it was still there to be killed. */
    kill: async (signal: NodeJS.Signals) =>
      !hasEnded() && child.kill(signal) && (await child).signal === signal,
  };
}

async function killServer(user: User): Promise<boolean> {
  const lines = await user.processes();
  const pid = lines.flatMap((line) => /^\s*(\d+) \S+ server start-dev /.exec(line)?.[1] ?? [])[0];
  try {
    return pid !== undefined && process.kill(Number(pid), 'SIGKILL');
  } catch {
    return false;
  }
}

export async function waitFor(
  condition: () => boolean | Promise<boolean>,
  limitMs: number,
): Promise<boolean> {
  for (const deadline = Date.now() + limitMs; Date.now() < deadline; await sleep(50))
    if (await condition()) return true;
  return false;
}
