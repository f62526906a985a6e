// What a further trial of a study adds to the sandboxed client's own time, grading included.
// Both sides make the same scripted repair with the real client, and are timed from one trial's start to the next.
import { loadavg } from 'node:os';
import { print, printTable } from '../client/terminal/output.ts';
import { repairs } from '../test/support/scripts.ts';
import type { User } from '../test/support/user.ts';
import { bareRepairs } from './bare-client.ts';
import { withStudyUser } from './study-user.ts';

const PAIRS = 8;
const ROUNDS = 3;
const TARGET_SECONDS = 0.6;

/** The mean seconds between first requests, over whole pairs so that each brings its grading. */
async function period(user: User, work: () => Promise<unknown>): Promise<number> {
  const starts: number[] = [];
  user.setScript((request) => {
    if (request.index === 0) starts.push(performance.now());
    return repairs(request);
  });
  await work();
  if (starts.length !== 2 * PAIRS) throw new Error(`There were ${starts.length} trials.`);
  return ((starts.at(-2) ?? 0) - (starts[0] ?? 0)) / (starts.length - 2) / 1000;
}

async function runStudy(user: User): Promise<void> {
  const { exitCode, stderr } = await user.calibrate('run', 'long', '--yes', '--fresh');
  if (exitCode !== 0 || stderr.includes(': failed')) throw new Error(stderr);
}

await withStudyUser(PAIRS, async (user) => {
  const rounds: number[][] = [];
  for (let round = 0; round < ROUNDS; round++) {
    const study = await period(user, () => runStudy(user));
    const bare = await period(user, bareRepairs(user, 2 * PAIRS, { sandboxed: true }));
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
