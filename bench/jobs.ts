// How much faster a study goes with several jobs, when the model takes 5 s for each reply, and what each job takes in memory.
import { loadavg } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { execa } from 'execa';
import { print, printTable } from '../client/terminal/output.ts';
import { repairs } from '../test/support/scripts.ts';
import type { User } from '../test/support/user.ts';
import { withStudyUser } from './study-user.ts';

const REPLY_MS = 5000;
const TARGETS = new Map([
  [8, 6],
  [4, 3.5],
  [1, 1],
]);
const { values } = parseArgs({ options: { pairs: { type: 'string', default: '8' } } });

/** The resident memory of the command and of all that it started. */
async function megabytes(user: User): Promise<number> {
  const pids = (await user.processes())
    .filter((line) => !line.includes('start-dev'))
    .map((line) => Number.parseInt(line));
  const { stdout } = await execa('ps', ['-o', 'rss=', '-p', pids.join(',')], { reject: false });
  return stdout.split('\n').reduce((total, line) => total + Number(line) / 1024, 0);
}

await withStudyUser(Number(values.pairs), async (user) => {
  await user.calibrate('prepare', 'long'); // Proves the sandbox and the task, once for all that follows.
  user.setScript((request) => sleep(REPLY_MS).then(() => repairs(request)));
  const rows: { jobs: number; seconds: number; peak: number }[] = [];
  for (const jobs of TARGETS.keys()) {
    let peak = 0;
    const timer = setInterval(() => void megabytes(user).then((now) => (peak = Math.max(peak, now))), 4000);
    const began = performance.now();
    const { exitCode, stderr } = await user.calibrate(
      'run',
      'long',
      '--yes',
      '--fresh',
      '--jobs',
      String(jobs),
    );
    clearInterval(timer);
    if (exitCode !== 0 || /: failed|void:/.test(stderr)) throw new Error(stderr);
    rows.unshift({ jobs, seconds: (performance.now() - began) / 1000, peak });
  }

  const [serial = { seconds: 0, peak: 0 }] = rows;
  printTable(
    ['Jobs', 'Seconds', 'Times as fast', 'Target', 'Peak MB', 'MB for each further job'],
    rows.map(({ jobs, seconds, peak }) => [
      String(jobs),
      seconds.toFixed(1),
      (serial.seconds / seconds).toFixed(2),
      String(TARGETS.get(jobs)),
      peak.toFixed(0),
      jobs > 1 ? ((peak - serial.peak) / (jobs - 1)).toFixed(0) : '-',
    ]),
  );
  print(`${2 * Number(values.pairs)} trials of 4 replies. Load average ${loadavg()[1]?.toFixed(1)}.`);
  if (rows.some(({ jobs, seconds }) => serial.seconds / seconds < (TARGETS.get(jobs) ?? 0)))
    process.exitCode = 1;
});
