// Times a whole `calibrate stop-gate` call, with three gates that take no time, beside a bare Node.
import assert from 'node:assert/strict';
import { mkdtempSync, rmSync } from 'node:fs';
import { loadavg, tmpdir } from 'node:os';
import { join } from 'node:path';
import { execaSync } from 'execa';
import { PACKAGE_DIR } from '../host/system/paths.ts';

const ROUNDS = 21;
const home = mkdtempSync(join(tmpdir(), 'gate-bench-'));
const options = { env: { HOME: home }, extendEnv: false, input: '{"session_id":"bench"}' };
const gates = ['true', 'exit 2', 'echo {}'].flatMap((gate) => ['--gate', gate]);

const rounds = Array.from({ length: ROUNDS }, () => {
  const gate = execaSync(
    process.execPath,
    [join(PACKAGE_DIR, 'bin/calibrate.js'), 'stop-gate', ...gates],
    options,
  );
  assert.equal(JSON.parse(gate.stdout).decision, 'block');
  return { gate: gate.durationMs, node: execaSync(process.execPath, ['-e', ''], options).durationMs };
});
rmSync(home, { recursive: true });

const median = (key: 'gate' | 'node') =>
  rounds.map((round) => round[key]).sort((a, b) => a - b)[Math.floor(ROUNDS / 2)] ?? 0;
console.log(
  `stop-gate ${median('gate').toFixed(0)} ms, bare Node ${median('node').toFixed(0)} ms: ${(median('gate') / median('node')).toFixed(1)} times`,
);
console.log(`Medians of ${ROUNDS} calls. Load average ${loadavg()[0]?.toFixed(1)}.`);
