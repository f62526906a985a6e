// How much sooner a shared study has its verdict with more members, when the model takes 5 s for each reply.
// With --stubs 10,50 it measures the study's workflow alone, with so many members whose gates are stubs.
import { loadavg, tmpdir } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { print, printTable } from '../client/terminal/output.ts';
import { writeFiles } from '../test/support/folders.ts';
import { openStubStudy } from '../test/support/members.ts';
import { effortOf, repairs, studyOfPairs } from '../test/support/scripts.ts';
import { startSharedServer } from '../test/support/shared-server.ts';
import { limitsWith, registerStudy } from '../test/support/studies.ts';
import { findTemporal } from '../worker/temporal.ts';
import { MemberOutput, withTeam } from './team.ts';

const REPLY_MS = 5000;
/** By members, how many times as fast as one they are to be. */
const TARGETS = new Map([
  [1, 1],
  [2, 1.8],
  [4, 3.3],
]);
const STUB_PAIRS = 1000;

const { values } = parseArgs({
  options: { stubs: { type: 'string' }, 'trial-ms': { type: 'string', default: '5000' } },
});
const server = await startSharedServer(await findTemporal(), tmpdir());
await (values.stubs ? withStubs(values.stubs.split(',').map(Number)) : withClients()).finally(server.stop);
print(`Load average ${loadavg()[2]?.toFixed(1)}.`);

async function withClients(): Promise<void> {
  const rows: { size: number; seconds: number; counted: number; paid: number }[] = [];
  for (const size of [...TARGETS.keys()].reverse()) {
    await withTeam(size, server.address, async (team) => {
      const name = `team${size}`;
      let trials = 0;
      for (const user of team) {
        writeFiles(user.projectDir, {
          [`experiments/${name}.yaml`]: `${studyOfPairs(60)}pass_margin: 0.25\n`,
        });
        await user.calibrate('prepare', name); // Proves the sandbox, once for each machine.
        user.setScript((request) => {
          if (request.index === 0) trials++;
          const usage = { output_tokens: effortOf(request) === 'high' ? 3000 : 1000 };
          return sleep(REPLY_MS).then(async () => ({ ...(await repairs(request)), usage }));
        });
      }
      const began = performance.now();
      const ends = await Promise.all(
        team.map((user) => user.calibrate('run', name, '--shared', '--yes', '--json')),
      );
      const seconds = (performance.now() - began) / 1000;
      const [first, ...others] = ends.map(({ stdout }) => MemberOutput.parse(JSON.parse(stdout)));
      if (first?.decision !== 'USE_MEDIUM' || others.some(({ pairs }) => pairs !== first.pairs))
        throw new Error(ends.map(({ stderr }) => stderr.slice(-1000)).join('\n'));
      rows.unshift({ size, seconds, counted: first.pairs, paid: trials / 2 });
    });
  }
  const alone = rows[0] ?? { seconds: 0, paid: 0 };
  printTable(
    ['Members', 'Seconds', 'Times as fast', 'Target', 'Pairs counted', 'Pairs paid for'],
    rows.map(({ size, seconds, counted, paid }) => {
      const [speed, target] = [alone.seconds / seconds, TARGETS.get(size) ?? 0];
      if (speed < target || paid > alone.paid + 2 * size) process.exitCode = 1;
      return [size, seconds.toFixed(0), speed.toFixed(2), target, counted, paid].map(String);
    }),
  );
}

/** Equal costs and no futility line leave the study undecided to its last pair. Each member asks for the news as often as a real one. */
async function withStubs(sizes: number[]): Promise<void> {
  const trialMs = Number(values['trial-ms']);
  const rows: string[][] = [];
  for (const size of sizes) {
    const pairs = Math.min(STUB_PAIRS, 10 * size);
    const plan = registerStudy({ limits: limitsWith({ max_pairs: pairs, max_cost_usd: 1e6 }) });
    const study = await openStubStudy(server.address, { ...plan, terms: { ...plan.terms, futility: 0 } });
    const members = await Promise.all(
      Array.from({ length: size }, (_, index) =>
        study.member({
          name: `member${index}`,
          world: () => ({ cost_estimate_usd: 1 }),
          work: () => sleep(trialMs),
        }),
      ),
    );
    let isOver = false;
    const began = performance.now();
    const following = members.map(async ({ join }) => {
      await join();
      for (let from = 0; !isOver; await sleep(3000))
        from += (await study.ledger(from).catch(() => undefined))?.trials.length ?? 0;
    });
    const ledger = await study.handle.result();
    const seconds = (performance.now() - began) / 1000;
    isOver = true;
    await Promise.all(following);
    await study.close();
    const busy = (ledger.trials.length * trialMs) / 1000 / size / seconds;
    rows.push([
      String(size),
      String(ledger.trials.length / 2),
      (ledger.trials.length / seconds).toFixed(1),
      `${(100 * busy).toFixed(0)}%`,
      (JSON.stringify(ledger).length / 1024).toFixed(0),
    ]);
  }
  printTable(['Members', 'Pairs', 'Trials a second', 'Members busy', 'Result in KB'], rows);
}
