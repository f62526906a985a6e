// A study of ten times the usual size, on a fake client: time per pair, memory and the longest history.
import { loadavg } from 'node:os';
import { Client, Connection } from '@temporalio/client';
import { execaSync } from 'execa';
import { print, printTable } from '../client/terminal/output.ts';
import { writeFiles } from '../test/support/folders.ts';
import { studyOfPairs } from '../test/support/scripts.ts';
import { installSteadyClient } from '../test/support/steady-client.ts';
import { withStudyUser } from './study-user.ts';

const PAIRS = 500;
const BLOCK = 50;
const MAX_EVENTS = 5000;

/** A saving of exactly what is asked leaves the study undecided to its last pair. */
const EXPERIMENT = `${studyOfPairs(PAIRS)}min_saving: 0.5\n`;
const HALF = { high: { cost: 0.02, repairs: true }, medium: { cost: 0.01, repairs: true } };

async function historyLengths(address: string): Promise<number[]> {
  const connection = await Connection.connect({ address });
  const { workflow } = new Client({ connection });
  const lengths: number[] = [];
  for await (const { workflowId, runId } of workflow.list())
    lengths.push((await workflow.getHandle(workflowId, runId).describe()).historyLength);
  await connection.close();
  return lengths;
}

await withStudyUser(PAIRS, async (user, address) => {
  writeFiles(user.projectDir, { 'experiments/long.yaml': EXPERIMENT });
  installSteadyClient(user, HALF);
  const command = user.start(['run', 'long', '--yes', '--json']);
  const marks: { pair: number; atMs: number; cpuSeconds: number; megabytes: number; load: number }[] = [];
  for await (const line of command.iterable({ from: 'stderr' })) {
    const pair = Number(/after (\d+) pairs: evidence/.exec(line)?.[1]);
    if (pair !== 2 && pair % BLOCK !== 0) continue;
    const ps = (field: string) => execaSync('ps', ['-o', `${field}=`, '-p', String(command.pid)]).stdout;
    const cpuSeconds = ps('time')
      .split(':')
      .reduce((total, part) => 60 * total + Number(part), 0);
    marks.push({
      pair,
      atMs: performance.now(),
      cpuSeconds,
      megabytes: Number(ps('rss')) / 1024,
      load: loadavg()[0] ?? 0,
    });
  }
  const { stdout, stderr } = await command;
  const closing = (performance.now() - (marks.at(-1)?.atMs ?? 0)) / 1000;
  if (!stdout.includes(`"pairs": ${PAIRS}`)) throw new Error(stderr.slice(-2000));

  printTable(
    ['Up to pair', 'Seconds per pair', "Of the command's own CPU", 'Memory (MB)', 'Load average'],
    marks.slice(1).map(({ pair, atMs, cpuSeconds, megabytes, load }, index) => {
      const before = marks[index] ?? { pair: 0, atMs: 0, cpuSeconds: 0 };
      const perPair = (seconds: number) => (seconds / (pair - before.pair)).toFixed(2);
      return [
        String(pair),
        perPair((atMs - before.atMs) / 1000),
        perPair(cpuSeconds - before.cpuSeconds),
        megabytes.toFixed(0),
        load.toFixed(1),
      ];
    }),
  );
  const lengths = await historyLengths(address);
  print(`The last pair and the reports took ${closing.toFixed(1)} s.`);
  print(`Longest of ${lengths.length} histories: ${Math.max(...lengths)} events (limit ${MAX_EVENTS}).`);
  if (Math.max(...lengths) > MAX_EVENTS) process.exitCode = 1;
});
