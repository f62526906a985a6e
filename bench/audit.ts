// Times `calibrate audit` beside ccusage on made-up transcripts, which it deletes afterwards.
// Usage: npm run bench:audit [-- GIGABYTES...]
import assert from 'node:assert/strict';
import { mkdtempSync, rmSync } from 'node:fs';
import { loadavg, tmpdir } from 'node:os';
import { join } from 'node:path';
import { execaSync } from 'execa';
import { PACKAGE_DIR } from '../host/system/paths.ts';
import { generateTranscripts } from './audit/transcripts.ts';

const REPORT_PEAK =
  'data:text/javascript,process.on("exit",()=>console.error(process.resourceUsage().maxRSS))';

const sizes = process.argv.length > 2 ? process.argv.slice(2).map(Number) : [0.1, 1];
console.table(sizes.map(measure));
console.log(
  `Medians of 3 rounds (1 above 1 GB), with the files in the page cache. Load average ${loadavg()[0]?.toFixed(1)}.`,
);

function measure(gigabytes: number) {
  const home = mkdtempSync(join(tmpdir(), 'audit-bench-'));
  const run = (...args: string[]) => {
    const options = {
      cwd: home,
      env: { HOME: home, XDG_CACHE_HOME: join(home, 'Library') },
      extendEnv: false,
    };
    const { stdout, stderr, durationMs } = execaSync(process.execPath, args, options);
    return {
      totals: JSON.parse(stdout).totals,
      seconds: durationMs / 1000,
      peakKb: Number(stderr.split('\n').at(-1)),
    };
  };
  const audit = () => run('--import', REPORT_PEAK, join(PACKAGE_DIR, 'bin/calibrate.js'), 'audit', '--json');

  try {
    const made = generateTranscripts(join(home, '.claude'), gigabytes * 1e9);
    const rounds = Array.from({ length: gigabytes > 1 ? 1 : 3 }, () => {
      // The cache lies under Library on macOS as it is, and here on Linux.
      rmSync(join(home, 'Library'), { recursive: true, force: true });
      const ccusage = run(
        join(PACKAGE_DIR, 'node_modules/.bin/ccusage'),
        'claude',
        'daily',
        '--json',
        '--offline',
      );
      const [first, second] = [audit(), audit()];
      assert.deepEqual(second.totals, first.totals);
      for (const key of ['assistant_turns', 'cache_read_tokens', 'output_tokens'] as const)
        assert.equal(first.totals[key], made[key]);
      assert.equal(first.totals.total_tokens, ccusage.totals.totalTokens);
      return { ccusage, first, second };
    });
    const median = (of: (round: (typeof rounds)[number]) => number) =>
      Number(
        rounds
          .map(of)
          .sort((a, b) => a - b)
          [Math.floor(rounds.length / 2)]?.toFixed(2),
      );
    return {
      GB: gigabytes,
      files: made.files,
      turns: made.assistant_turns,
      'ccusage s': median(({ ccusage }) => ccusage.seconds),
      'first s': median(({ first }) => first.seconds),
      'first ×': median(({ first, ccusage }) => first.seconds / ccusage.seconds),
      'second s': median(({ second }) => second.seconds),
      'second ×': median(({ second, ccusage }) => second.seconds / ccusage.seconds),
      'peak MB': Math.round(
        Math.max(...rounds.flatMap(({ first, second }) => [first.peakKb, second.peakKb])) / 1024,
      ),
    };
  } finally {
    rmSync(home, { recursive: true, force: true });
  }
}
