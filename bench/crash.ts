// Kills the command, the worker or the server at seeded moments of quick runs, of studies with 4 jobs and of shared studies.
import { rmSync } from 'node:fs';
import { loadavg } from 'node:os';
import { parseArgs } from 'node:util';
import { seededRandom, type Random } from '../core/random.ts';
import { MODES, playRound, type Mode, type Victim } from '../test/support/crashes.ts';
import { findMachineEnv } from '../test/support/machine-env.ts';
import { createUser } from '../test/support/user.ts';
import { playSharedRound } from './crash-members.ts';

/** A third void in one trial stops a run by design. */
const KILLS_PER_RUN = 2;
const REQUESTS_PER_RUN = 8;

const { values } = parseArgs({
  options: {
    kills: { type: 'string', default: '100' },
    seed: { type: 'string', default: '1' },
    mode: { type: 'string' },
  },
});
const modes = (Object.keys(MODES) as Mode[]).filter((mode) => mode === (values.mode ?? mode));
const turns = [...modes, ...('members' === (values.mode ?? 'members') ? (['members'] as const) : [])];
if (turns.length === 0) throw new Error(`--mode is one of ${Object.keys(MODES).join(', ')}, members`);
const user = await createUser({ env: await findMachineEnv() });
const rounds: Awaited<ReturnType<typeof playSharedRound>>[] = [];
const killed = () => rounds.flatMap((round) => round.killed);
const faults = () => rounds.flatMap((round) => round.faults);

// Moments are drawn as shares of an undisturbed run, so that they cover all of it on a machine of any speed.
const usualMs = new Map<Mode, number>();
for (const mode of [...modes.slice(0, 1), ...modes]) {
  const calm = await playRound(user, { mode, mediumRepairs: true, kills: [] });
  if (calm.faults.length > 0) throw new Error(`An undisturbed run failed: ${calm.faults.join('\n')}`);
  usualMs.set(mode, calm.durationMs);
}

function playWithKills(mode: Mode, random: Random) {
  const kills = Array.from({ length: KILLS_PER_RUN }, () => {
    const victim = random.shuffle<Victim>(MODES[mode].victims)[0]!;
    // Trials are a small part of a scripted run and most of a real one, so half of the kills are aimed at them.
    return random.uniform() < 0.5
      ? { victim, afterRequests: 1 + random.below(REQUESTS_PER_RUN), afterMs: random.uniform() * 300 }
      : { victim, afterRequests: 0, afterMs: random.uniform() * usualMs.get(mode)! };
  });
  return playRound(user, { mode, mediumRepairs: random.uniform() < 0.5, kills });
}

while (killed().length < Number(values.kills) && faults().length === 0) {
  const random = seededRandom('crash', values.seed, rounds.length);
  const mode = turns[rounds.length % turns.length]!;
  const round = await (mode === 'members' ? playSharedRound(random) : playWithKills(mode, random));
  rounds.push(round);
  const what = `${mode}, killed ${round.killed.join(' and ') || 'nothing'}, ${(round.durationMs / 1000).toFixed(1)} s`;
  console.error([`run ${rounds.length}: ${what}`, ...round.gaveUp, ...round.faults].join('\n  '));
}
await user.api.close();

const count = (kind: string) => faults().filter((fault) => fault.startsWith(kind)).length;
const total = (measure: (round: (typeof rounds)[number]) => number) =>
  rounds.reduce((sum, round) => sum + measure(round), 0);
const victims = ['command', 'worker', 'member', 'server'].map(
  (name) => `${name} ${killed().filter((each) => each === name).length}`,
);
console.log(`Seed ${values.seed}, load average ${loadavg()[1]?.toFixed(1)}
Kills: ${killed().length} in ${rounds.length} runs (${victims.join(', ')})
Wrong or missing verdicts: ${count('verdict')}
Runs that hung: ${count('hung')}
Finished trials paid for twice: ${count('paid twice')}
Processes left: ${count('process left')}
Attempts cut short and made again: ${total(({ cutShort }) => cutShort.attempts)} (${total(({ cutShort }) => cutShort.atTheLastReply)} during the last reply)
Commands that gave up with a message and were repeated: ${total(({ gaveUp }) => gaveUp.length)}`);

if (faults().length === 0) rmSync(user.root, { recursive: true });
else {
  console.error(`The run's files are in ${user.root}`);
  process.exitCode = 1;
}
