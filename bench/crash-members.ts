// One shared study with kills in it, for the crash benchmark.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import getPort from 'get-port';
import type { Random } from '../core/random.ts';
import { launch, RUN_LIMIT_MS, waitFor } from '../test/support/crashes.ts';
import { writeFiles } from '../test/support/folders.ts';
import { auditPayments } from '../test/support/payments.ts';
import { repairs, studyOfPairs } from '../test/support/scripts.ts';
import { findTemporal } from '../worker/temporal.ts';
import { withTeam } from './team.ts';

const [MEMBERS, PAIRS, KILLS] = [3, 8, 4];

/** Whatever is killed is started again. Half of the time the server comes back with an empty database. */
export async function playSharedRound(random: Random) {
  const [program, port] = [await findTemporal(), await getPort({ host: '127.0.0.1' })];
  const folder = mkdtempSync(join(tmpdir(), 'server-'));
  let database = 0;
  const startServer = () =>
    execa(
      program,
      ['server', 'start-dev', '--headless', '--port', `${port}`, '--db-filename', `${database}.db`],
      { cwd: folder, env: { HOME: folder }, extendEnv: false, reject: false, stdio: 'ignore' },
    );
  let server = startServer();
  const killed: string[] = [];
  const faults: string[] = [];
  const gaveUp: string[] = [];
  const cutShort = { attempts: 0, atTheLastReply: 0 };
  const began = Date.now();

  await withTeam(MEMBERS, `127.0.0.1:${port}`, async (team) => {
    const members = team.map((user) => {
      writeFiles(user.projectDir, { 'experiments/team.yaml': studyOfPairs(PAIRS) });
      const payments = auditPayments(user, (request) => sleep(500).then(() => repairs(request)));
      const start = () => launch(user, ['run', 'team', '--shared', '--yes']);
      const isOver = () => user.runs().some((run) => !run.isUnfinished());
      return { user, payments, start, isOver, command: start() };
    });
    const requests = () => team.reduce((sum, { api }) => sum + api.requests.length, 0);
    const restartFailed = () => {
      for (const member of members.filter((each) => each.command.hasFailed() && !each.isOver())) {
        if (gaveUp.length >= KILLS * MEMBERS) return;
        gaveUp.push(`member: ${member.command.said().trim().split('\n').at(-1)}`);
        member.command = member.start();
      }
    };

    for (let kill = 0; kill < KILLS; kill++) {
      const due = requests() + 1 + random.below(20);
      await waitFor(
        () => (restartFailed(), requests() >= due || members.some((each) => each.isOver())),
        RUN_LIMIT_MS,
      );
      await sleep(1000 * random.uniform());
      if (members.some((each) => each.isOver())) break;
      const member = members[random.below(MEMBERS + 1)];
      if (member) {
        if (await member.command.kill('SIGKILL')) killed.push('member');
        if (!member.isOver()) member.command = member.start();
      } else {
        server.kill('SIGKILL');
        await server;
        database += random.below(2);
        server = startServer();
        killed.push('server');
      }
    }
    const isDone = () => (restartFailed(), members.every((each) => each.isOver() && each.command.hasEnded()));
    if (!(await waitFor(isDone, 3 * RUN_LIMIT_MS)))
      faults.push(`hung: ${members.map(({ command }) => command.said().slice(-1500)).join('\n')}`);
    await Promise.all(members.map(({ command }) => command.kill('SIGTERM')));

    // So few pairs never settle a study.
    const sessions = members.map(({ user }) =>
      (user.runs()[0]?.results()?.trials ?? [])
        .map(({ pair, arm, member }) => `${pair} ${arm} ${member ?? user.runs()[0]?.id}`)
        .join(),
    );
    if (new Set(sessions).size > 1) faults.push(`verdict: the members counted ${sessions.join(' / ')}`);
    for (const { user, payments } of members) {
      const found = user.runs().map((run) => run.status().summary);
      if (
        found.map((each) => `${each?.valid && each.decision} ${each?.pairs}`).join() !== `KEEP_HIGH ${PAIRS}`
      )
        faults.push(`verdict: ${user.root} found ${JSON.stringify(found)}`);
      const audit = payments.settle(user.runs());
      faults.push(...audit.paidTwice.map((effort) => `paid twice: ${effort} in ${user.root}`));
      cutShort.attempts += audit.cutShort.attempts;
      cutShort.atTheLastReply += audit.cutShort.atTheLastReply;
      await waitFor(async () => (await user.processes()).length === 0, 15_000);
      faults.push(...(await user.processes()).map((line) => `process left: ${line.slice(0, 200)}`));
    }
    if (faults.length > 0) process.exitCode = 1;
  });
  server.kill('SIGKILL');
  await server;
  rmSync(folder, { recursive: true });
  return { killed, faults, gaveUp, cutShort, durationMs: Date.now() - began };
}
