// What a further trial of a study adds to the sandboxed client's own time, grading included.
// Both sides make the same scripted repair with the real client, and are timed from one trial's start to the next.
import { loadavg } from 'node:os';
import { print, printTable } from '../client/terminal/output.ts';
import type { User } from '../test/support/user.ts';
import { bareRepairs } from './bare-client.ts';
import { secondsPerTrial, withStudyUser } from './study-user.ts';

const PAIRS = 8;
const ROUNDS = 3;
const TARGET_SECONDS = 0.6;

async function runStudy(user: User): Promise<void> {
  const { exitCode, stderr } = await user.calibrate('run', 'long', '--yes', '--fresh');
  if (exitCode !== 0 || stderr.includes(': failed')) throw new Error(stderr);
}

await withStudyUser(PAIRS, async (user) => {
  const rounds: number[][] = [];
  for (let round = 0; round < ROUNDS; round++) {
    const study = await secondsPerTrial(user, PAIRS, () => runStudy(user));
    const bare = await secondsPerTrial(user, PAIRS, bareRepairs(user, 2 * PAIRS, { sandboxed: true }));
    rounds.push([bare, study, study - bare, study / bare]);
  }
  printTable(
    ['Bare client (s)', 'In a study (s)', 'Added (s)', 'Ratio'],
    rounds.map((row) => row.map((value) => value.toFixed(2))),
  );
  const added = rounds.map(([, , seconds = 0]) => seconds).sort((a, b) => a - b)[Math.floor(ROUNDS / 2)] ?? 0;
  print(
    `Median added per trial: ${added.toFixed(2)} s (target ${TARGET_SECONDS} s). Load average ${loadavg()[0]?.toFixed(1)}.`,
  );
  if (added > TARGET_SECONDS) process.exitCode = 1;
});
