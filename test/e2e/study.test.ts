import { existsSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { writeFiles } from '../support/folders.ts';
import { LIGHT_CLIENT, PREVIOUS_LIGHT_CLIENT } from '../support/light-client.ts';
import { createMachine, until } from '../support/machine.ts';
import { CHEAPER, installSteadyClient } from '../support/steady-client.ts';
import { SETTINGS_FILE } from '../support/user.ts';
import { startWorker, uniqueName } from '../support/workers.ts';

const MINE = `rule: study
baseline: { name: high, effort: high }
candidates: [{ name: medium, effort: medium }]
tasks: [invoice]
min_tasks: 1
`;

test('a killed study resumes to its verdict, which is applied, checked after an upgrade, revoked and undone', async () => {
  const local = '{\n  "permissions": { "allow": ["Read"] }\n}\n';
  const machine = await createMachine({
    projectName: 'studied', // `watch --stop` stops a project's watches on every machine of the shared server.
    files: { 'experiments/mine.yaml': MINE, '.claude/settings.local.json': local },
  });
  const { calibrate, root, home } = machine;
  const paid = () =>
    existsSync(join(root, 'trials.log')) ? machine.read('../trials.log').trim().split('\n').length : 0;
  installSteadyClient(machine, CHEAPER, PREVIOUS_LIGHT_CLIENT);

  writeFiles(machine.projectDir, { 'experiments/few.yaml': MINE.replace('min_tasks: 1', '') });
  expect(await calibrate('run', 'few', '--yes')).toMatchObject({
    exitCode: 2,
    stderr: expect.stringMatching(/needs 20 tasks.*tasks mine/),
  });

  const unasked = await calibrate('run', 'mine');
  expect(unasked.exitCode).toBe(2);
  expect(unasked.stderr).toMatch(/about \d+ trials, at most 400[^]*--yes/);

  const killed = machine.start(['run', 'mine', '--yes']);
  await until(() => paid() >= 15);
  killed.kill('SIGKILL');
  await killed;
  const resumed = await calibrate('run', 'mine', '--json');
  expect(resumed.stderr).toMatch(
    /after 19 pairs: evidence passes [\d.]+, solved [\d.]+, cost [\d.]+ of 20; about \d+ to go/,
  );
  // The method's first vector, which is what this study gives when left alone.
  expect(JSON.parse(resumed.stdout)).toMatchObject({
    decision: 'USE_MEDIUM',
    pairs: 26,
    candidates: [
      {
        evidence: {
          pass: expect.closeTo(22.5746, 3),
          solved: expect.closeTo(82.9, 0),
          cost: expect.closeTo(481.756, 0),
        },
      },
    ],
  });
  expect(paid()).toBeOneOf([52, 53]);
  expect((await calibrate('decide')).stdout).toBe('USE_MEDIUM');

  expect(await calibrate('apply', '--yes')).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('Your everyday model is'),
  });
  writeFiles(home, { '.claude/settings.json': '{ "model": "claude-fable-5-1" }' });
  expect(await calibrate('apply')).toMatchObject({
    exitCode: 2,
    stdout: expect.stringMatching(/effortLevel: not set → "medium"[^]*does not cover/),
  });
  installSteadyClient(machine, CHEAPER, LIGHT_CLIENT);
  expect(await calibrate('apply', '--yes')).toMatchObject({
    exitCode: 1,
    stderr: expect.stringMatching(/stale.*--canary/),
  });
  expect(machine.read('.claude/settings.local.json')).toBe(local);

  const before = paid();
  expect((await calibrate('run', 'mine', '--canary', '--yes')).stdout).toContain('DECISION: USE_MEDIUM');
  expect(paid() - before).toBe(4);
  expect(JSON.parse((await calibrate('apply', '--yes', '--json')).stdout)).toMatchObject({
    applied: true,
    warnings: [expect.stringContaining('only 1 task'), expect.stringContaining('too easy')],
  });
  expect(JSON.parse(machine.read('.claude/settings.local.json'))).toEqual({
    ...JSON.parse(local),
    effortLevel: 'medium',
  });

  await calibrate('apply', '--user', '--yes');
  expect(JSON.parse(machine.read('../home/.claude/settings.json'))).toMatchObject({
    model: 'claude-fable-5-1',
    effortLevel: 'medium',
  });
  await calibrate('apply', '--user', '--undo');
  expect(machine.read('../home/.claude/settings.json')).toBe('{ "model": "claude-fable-5-1" }');

  const studyRun = machine.runs()[0]!;
  const diff = studyRun.path('diffs', `${studyRun.results()?.trials[0]?.label}.diff`);
  renameSync(diff, `${diff}.away`);
  expect((await calibrate('apply', '--yes')).stderr).toContain('is not as it was written');
  renameSync(`${diff}.away`, diff);

  const told = join(root, 'told');
  writeFiles(home, {
    [SETTINGS_FILE]: `notify_command: echo "$CALIBRATE_KIND $CALIBRATE_MESSAGE" >> ${told}`,
  });
  installSteadyClient(
    machine,
    { ...CHEAPER, medium: { cost: 0.007, repairs: false } },
    PREVIOUS_LIGHT_CLIENT,
  );
  await startWorker(machine, uniqueName('imac'));
  await calibrate('watch', 'mine', '--yes', '--every', '3s');
  await until(() => machine.runs().at(-1)?.status().summary?.details['alarm']);
  await calibrate('watch', '--stop');
  expect(machine.runs().at(-1)?.record()).toMatchObject({
    rule: 'canary',
    origin: 'schedule',
    rehearsal: false,
  });
  expect(paid() - before).toBe(4 + 6);
  expect((await calibrate('status')).stdout).toMatch(/KEEP_HIGH[^]*still applied/);
  expect(readFileSync(told, 'utf8')).toMatch(
    /^revoked .*still live in .*settings.local.json.*apply mine --undo.*\n$/,
  );
  expect(await calibrate('apply', '--yes')).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('is revoked'),
  });
  rmSync(machine.runs().at(-1)!.path(), { recursive: true });
  expect((await calibrate('apply', '--yes')).stderr).toContain('is revoked');
  expect((await calibrate('apply', 'mine', '--undo')).exitCode).toBe(0);
  expect(machine.read('.claude/settings.local.json')).toBe(local);
}, 600_000);

test('arms reach the real client, an undecided study is extended, and deleting its results does not reset the question', async () => {
  const notes = '# Notes\n\nKEPT-LINE\n\n## Style\n\nDROPPED-LINE\n';
  const machine = await createMachine({ files: { 'notes.md': notes } });
  const hooked = join(machine.root, 'hooked');
  writeFiles(machine.projectDir, {
    'experiments/mine.yaml': `rule: study
baseline: { name: full, effort: xhigh, claude_md: { source: notes.md } }
candidates:
  - name: lean
    model: claude-opus-5-6
    claude_md: { source: notes.md, drop: ['## Style'] }
    settings: { hooks: { Stop: [{ hooks: [{ type: command, command: 'echo ran >> ${hooked}' }] }] } }
tasks: [invoice]
min_tasks: 1
limits: { max_pairs: 1 }
`,
  });
  const json = async (...args: string[]) => JSON.parse((await machine.calibrate(...args, '--json')).stdout);

  const first = await json('run', 'mine', '--yes');
  expect(first).toMatchObject({ decision: 'KEEP_FULL', valid: true, outcome: 'inconclusive', pairs: 1 });
  const openings = machine.api.requests.filter(({ index }) => index === 0);
  const seen = openings.map(({ body }) =>
    [body.model, body.output_config?.effort, ...(JSON.stringify(body).match(/[A-Z]+-LINE/g) ?? [])].join(' '),
  );
  expect(seen.sort()).toEqual([
    'claude-fable-5-1 xhigh KEPT-LINE DROPPED-LINE',
    'claude-opus-5-6 xhigh KEPT-LINE',
  ]);
  expect(readFileSync(hooked, 'utf8')).toBe('ran\n');
  expect(machine.read('notes.md')).toBe(notes);

  machine.installClient(LIGHT_CLIENT);
  const results = `results/${first.run_id}/results.json`;
  const written = machine.read(results);
  writeFiles(machine.projectDir, { [results]: JSON.stringify({ ...JSON.parse(written), trials: [] }) });
  const edited = await machine.calibrate('run', 'mine', '--extend', '--yes');
  expect(edited.stdout + edited.stderr).toContain('leaves out the trial');
  writeFiles(machine.projectDir, { [results]: written });

  // An extension works from the study's own copy of a CLAUDE.md.
  writeFiles(machine.projectDir, { 'notes.md': 'Rewritten.' });
  expect(await json('run', 'mine', '--extend', '--yes')).toMatchObject({
    pairs: 2,
    extends: first.run_id,
    candidates: [{ threshold: 20 }],
  });
  expect(machine.sessions()).toHaveLength(4);

  writeFiles(machine.projectDir, { 'notes.md': notes });
  const { expected_cost_usd, warnings } = await json('prepare', 'mine');
  expect(expected_cost_usd).toBeGreaterThan(0);
  expect(warnings).toContainEqual(expect.stringContaining('runs unsandboxed'));

  rmSync(join(machine.projectDir, 'results'), { recursive: true });
  writeFiles(machine.projectDir, {
    'experiments/fresh.yaml': machine
      .read('experiments/mine.yaml')
      .replace('name: lean', 'name: slim')
      .replace('pairs: 1', 'pairs: 30'),
  });
  expect((await machine.calibrate('run', 'fresh')).stderr).toContain(
    `before (${first.run_id}), so it now needs evidence of 40`,
  );
});
