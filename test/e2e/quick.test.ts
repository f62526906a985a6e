import { appendFileSync, existsSync, readdirSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { inOrder } from '../../agents/claude/rehearsal/scripted-api.ts';
import { LIGHT_CLIENT } from '../support/light-client.ts';
import { createMachine } from '../support/machine.ts';
import { git } from '../support/repositories.ts';
import { atMedium, CHECK, DONE, invoiceRepair } from '../support/scripts.ts';

test('two good repairs give USE_MEDIUM, with evidence that can be checked', async () => {
  const machine = await createMachine({ embedded: true, cold: true, projectName: 'café [old] project' });
  symlinkSync(machine.projectDir, join(machine.root, 'link'));
  const { stdout, stderr, exitCode } = await machine.calibrate('-C', join(machine.root, 'link'), 'run');
  const run = machine.runs()[0]!;

  expect(exitCode, stderr).toBe(0);
  expect(stdout).toMatch(
    /^BROKEN FIXTURE READY: exactly 3 failures\nPlan tier: Max plan\n.*\n.*\nPREPARE OK\n/,
  );
  expect(stdout.split('\n').slice(-2)).toEqual(['DECISION: USE_MEDIUM', `Report: ${run.path('report.md')}`]);
  expect(machine.sessions()).toEqual(['high', 'medium']);
  expect(JSON.stringify(machine.api.requests)).not.toMatch(/default_high|lower_medium/);
  expect(await machine.processes()).toEqual([]);

  const report = machine.read('results/report.md');
  expect(report.match(/^## .*/gm)?.slice(0, 3)).toEqual([
    '## Operator evidence',
    '## Ten recorded values',
    '## Observed deltas',
  ]);
  expect(report).toContain('saved nothing');
  expect(report.trimEnd().split('\n').at(-1)).toBe('Decision: USE_MEDIUM');
  for (const name of [
    'preflight.json',
    'pre-run-evidence.json',
    'default_high.json',
    'lower_medium.json',
    'report.html',
  ]) {
    expect(existsSync(run.path(name)), name).toBe(true);
  }
  expect(readdirSync(run.path('raw'))).toEqual(
    ['default_high', 'lower_medium'].flatMap((label) =>
      ['stderr.txt', 'stdout.json', 'stream.jsonl'].map((end) => `${label}.${end}`),
    ),
  );

  const original = machine.read('results/results.json');
  const worse = JSON.parse(original);
  expect(worse.runs.lower_medium).toMatchObject({
    passed: true,
    turns: 7,
    model_calls: 4,
    total_tokens: 5400,
  });
  worse.runs.lower_medium.turns += 2;
  writeFileSync(join(machine.projectDir, 'worse.json'), JSON.stringify(worse));
  expect(await machine.calibrate('decide', 'worse.json')).toMatchObject({ stdout: 'KEEP_HIGH', exitCode: 0 });
  expect(await machine.calibrate('decide')).toMatchObject({ stdout: 'USE_MEDIUM', exitCode: 0 });
  expect(machine.read('results/results.json')).toBe(original);

  expect((await machine.calibrate('report')).stdout).toBe(report.trimEnd());
  expect((await machine.calibrate('report', '--format', 'csv')).stdout.split('\n')).toHaveLength(3);
  expect(await machine.calibrate('verify')).toMatchObject({ stdout: 'USE_MEDIUM', exitCode: 0 });
  writeFileSync(run.path('diffs', 'lower_medium.diff'), 'altered');
  const failedHook = '{"type":"system","subtype":"hook_response","exit_code":1}\n';
  appendFileSync(run.path('raw', 'default_high.stream.jsonl'), failedHook);
  const altered = await machine.calibrate('verify');
  expect(altered).toMatchObject({
    stdout: 'KEEP_HIGH',
    exitCode: 3,
    stderr: expect.stringContaining('diffs/lower_medium.diff has changed'),
  });
  // A result without counts of calls, as the first release stored them, is not held to any.
  expect(altered.stderr).not.toContain('disagree');
});

test('two extra turns at medium give KEEP_HIGH, as one JSON object', async () => {
  const slower = atMedium((request) =>
    inOrder([...invoiceRepair(request).slice(0, 3), { tools: [CHECK, CHECK] }, DONE])(request),
  );
  const machine = await createMachine({ client: LIGHT_CLIENT, script: slower });
  const { stdout, exitCode } = await machine.calibrate('run', '--json');
  expect(JSON.parse(stdout)).toMatchObject({
    run_id: machine.runs()[0]?.id,
    decision: 'KEEP_HIGH',
    valid: true,
    pairs: 1,
    reasons: ['medium took 2 turns more than high; the rule allows one.'],
  });
  expect(exitCode).toBe(0);
});

test("prepare and run leave the user's own results alone, and their evidence is private and never staged", async () => {
  const own = {
    'results/.gitignore': '*.tmp\n',
    'results/prepared/table.csv': 'a,b\n',
    'results/raw/default_high.stdout.json': '{}',
    'results/report.md': '# Mine\n',
    'results/results.json': '[]',
  };
  const machine = await createMachine({ client: LIGHT_CLIENT, files: own });
  const { stdout, stderr, exitCode } = await machine.calibrate('prepare');
  expect(exitCode, stderr).toBe(0);
  expect(stdout).toContain('PREPARE OK');
  expect(stderr).toContain('Your everyday setting is');
  expect(stderr).toContain('is kept in .calibrate/results/');
  expect(machine.read('.calibrate/results/prepared/fixture/invoice/broken/invoice.py')).toContain(
    'subtotal_cents < -1000',
  );
  expect(machine.api.requests).toEqual([]);

  expect((await machine.calibrate('run')).stdout).toContain('DECISION: USE_MEDIUM');
  expect((await machine.calibrate('decide')).stdout).toBe('USE_MEDIUM');
  for (const [file, text] of Object.entries(own)) expect(machine.read(file)).toBe(text);
  git(machine.projectDir, 'init', '--quiet');
  git(machine.projectDir, 'add', '-A');
  expect(git(machine.projectDir, 'ls-files').trim().split('\n')).toEqual([
    'access-attestation.json',
    ...Object.keys(own),
  ]);
  const evidence = join(machine.projectDir, '.calibrate/results');
  const files = readdirSync(evidence, { recursive: true, encoding: 'utf8' });
  expect(files.filter((file) => statSync(join(evidence, file)).mode & 0o077)).toEqual([]);
});
