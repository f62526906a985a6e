import { readFileSync, rmSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { inOrder, type Script } from '../../agents/codex/scripted-api.ts';
import { Results } from '../../core/evidence/results.ts';
import { parseExperiment } from '../../core/experiment/experiment.ts';
import { httpError, installCodex, limitHeaders, MEND } from '../support/codex.ts';
import { writeFiles } from '../support/folders.ts';
import { createMachine, until } from '../support/machine.ts';
import { commit, git } from '../support/repositories.ts';
import { SETTINGS_FILE } from '../support/user.ts';

/** Repairs the invoice in two requests, for fewer tokens at a lower effort. */
const repairs: Script = (request) => {
  const tokens = {
    input: 1300,
    cached: 1000,
    output: request.body.reasoning?.effort === 'high' ? 2000 : 200,
  };
  return inOrder([MEND, { text: 'Mended.' }].map((reply) => ({ ...reply, tokens })))(request);
};

async function machineWithCodex(files: Record<string, string> = {}) {
  const machine = await createMachine({ files });
  const codex = await installCodex(machine, repairs);
  onTestFinished(() => codex.close());
  return { ...machine, codex };
}

const study = (more = '') => `rule: study
baseline: { name: high, agent: codex, effort: high, setup: mine }
candidates: [{ name: medium, effort: medium }]
tasks: [invoice]
min_tasks: 1
${more}`;

test('a user with Codex alone checks, rehearses and runs, waits out a limit, and can verify the result', async () => {
  const { calibrate, codex, ...machine } = await machineWithCodex();
  rmSync(join(machine.bin, 'claude'));
  rmSync(join(machine.projectDir, 'access-attestation.json'));

  codex.plan.credits = true;
  expect(await calibrate('doctor', 'quick-codex')).toMatchObject({
    exitCode: 1,
    stdout: expect.stringMatching(/FAIL +Codex login[^]*purchased credits/),
  });
  expect(await calibrate('run', 'quick-codex')).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('purchased credits'),
  });
  expect((await calibrate('run', 'quick-codex', '--rehearse')).stdout).toContain('USE_MEDIUM');

  Object.assign(codex.plan, { credits: false, week: 90 });
  const waiting = calibrate('run', 'quick-codex');
  await until(() =>
    machine.runs().some((run) => run.latestActivity()?.includes('Codex 7-day window is 90% used')),
  );
  waiting.kill('SIGINT');
  await waiting;
  expect(codex.api.requests).toEqual([]);

  codex.plan.week = 10;
  const resetsAt = Math.floor(Date.now() / 1000) + 4;
  const limit = httpError(
    429,
    { type: 'usage_limit_reached' },
    limitHeaders({ hours: 100, hoursResetAt: resetsAt }),
  );
  codex.setScript((request) => (codex.api.requests.length === 1 ? limit : repairs(request)));
  expect((await calibrate('run', 'quick-codex')).stdout).toContain('DECISION: USE_MEDIUM');
  expect(codex.sessions()).toEqual(['high', 'high', 'medium']);
  expect(await calibrate('verify')).toMatchObject({ exitCode: 0 });
  expect((await calibrate('decide')).stdout).toBe('USE_MEDIUM');
  const results = JSON.parse((await calibrate('report', '--json')).stdout) as Results;
  // Twice 300 new tokens at $2, 1,000 cached at $0.10 and 2,000 written at $10.
  expect(results.trials[0]).toMatchObject({ cost_estimate_usd: 0.0414, set_aside: [{ outcome: 'waiting' }] });
  expect(
    readFileSync(
      machine
        .runs()
        .findLast((run) => !run.record().rehearsal)!
        .path('report.html'),
      'utf8',
    ),
  ).toMatch(/Shell[^]*sed -e[^]*Mended\./);
});

test("a study in the user's set-up is applied to config.toml, checked by a canary and undone", async () => {
  const { calibrate, codex, ...machine } = await machineWithCodex({
    'experiments/mine.yaml': study('pass_margin: 0.3'),
    'AGENTS.md': 'PROJECT NOTE',
  });
  const config = `# Mine\nmodel = "gpt-6.2-sol"\nmodel_reasoning_effort = "high" # for now\n\n[mcp_servers.docs]\ncommand = "false"\n`;
  writeFiles(join(machine.home, '.codex'), {
    'config.toml': config,
    'AGENTS.md': 'GLOBAL NOTE',
    'skills/deploy/SKILL.md': '---\nname: deploy\ndescription: SHIPS IT\n---\nSteps.\n',
    'skills/deploy/token.json': '{}',
  });
  const present = () => readFileSync(join(machine.home, '.codex/config.toml'), 'utf8');

  const run = await calibrate('run', 'mine', '--yes', '--jobs', '2');
  expect(run.stdout).toContain('DECISION: USE_MEDIUM');
  expect(run.stderr).toMatch(
    /2 files of instructions and 1 skill[^]*token\.json[^]*MCP servers of yours: docs/,
  );
  expect(JSON.stringify(codex.api.requests[0]?.body)).toMatch(
    /^(?=.*deploy\/SKILL\.md)(?=.*GLOBAL NOTE.*PROJECT NOTE)/,
  );
  expect(present()).toBe(config);

  const applied = await calibrate('apply', '--yes');
  expect([applied.exitCode, present()]).toEqual([0, config.replace('"high"', '"medium"')]);
  expect(applied.stderr).toContain('every project');
  expect(applied.stderr).not.toContain('still uses');
  expect((await calibrate('status')).stdout).toMatch(/USE_MEDIUM of .*, current/);
  expect(await calibrate('run', 'mine', '--canary', '--yes')).toMatchObject({ exitCode: 0 });

  writeFiles(machine.projectDir, { 'AGENTS.md': 'ANOTHER NOTE' });
  expect((await calibrate('status')).stdout).toContain('AGENTS.md edited');
  expect([(await calibrate('apply', '--undo')).exitCode, present()]).toEqual([0, config]);

  writeFiles(machine.projectDir, { 'AGENTS.md': 'PROJECT NOTE' });
  expect((await calibrate('apply', '--project', '--yes')).stderr).toContain('once Codex trusts the project');
  expect([machine.read('.codex/config.toml'), present()]).toEqual([
    'model_reasoning_effort = "medium"\n',
    config,
  ]);
});

test('a ladder mixes agents at list prices, once every price is known', async () => {
  const { calibrate, codex, ...machine } = await machineWithCodex({
    'experiments/both.yaml': `rule: compare
baseline: { name: claude, effort: high }
candidates: [{ name: codex, agent: codex, model: gpt-next, effort: medium }]
tasks: [invoice]
limits: { max_pairs: 1 }`,
    'experiments/tokens.yaml': study(
      'model: gpt-next\ncost_measure: tokens\nlimits: { max_pairs: 2, max_cost_usd: 50 }',
    ),
  });
  expect(await calibrate('run', 'both', '--yes')).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('The price of gpt-next is not known'),
  });
  expect([machine.sessions(), codex.sessions()]).toEqual([[], []]);
  expect(await calibrate('run', 'tokens', '--yes')).toMatchObject({
    exitCode: 0,
    stderr: expect.stringContaining('no cap in dollars holds'),
  });
  expect(codex.sessions()).toHaveLength(4);

  writeFiles(machine.home, { [SETTINGS_FILE]: 'prices: { gpt-next: { input: 1, output: 5 } }' });
  expect((await calibrate('run', 'both', '--yes')).stdout).toContain('COMPARED');
  writeFiles(machine.home, { [SETTINGS_FILE]: 'prices: { gpt-next: { input: 9, output: 9 } }' });
  expect(await calibrate('verify', 'both')).toMatchObject({ exitCode: 0 });
  const { trials } = JSON.parse((await calibrate('report', 'both', '--json')).stdout) as Results;
  expect(Object.fromEntries(trials.map((trial) => [trial.arm, trial]))).toMatchObject({
    claude: { passed: true, client_version: '2.1.358' },
    codex: { passed: true, client_version: '0.177.3', cost_estimate_usd: 0.0046 },
  });
  expect(await calibrate('run', 'both', '--study', 'codex')).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('another agent'),
  });
});

test("--spare heeds Codex's week and the user's own Codex sessions", async () => {
  const { calibrate, codex, ...machine } = await machineWithCodex({
    'experiments/short.yaml': study('limits: { max_pairs: 1 }'),
  });
  const waitsFor = async (words: string) => {
    const command = calibrate('run', 'short', '--yes', '--spare');
    await until(() => machine.runs()[0]?.latestActivity()?.includes(words));
    command.kill('SIGINT');
    await command;
  };
  await waitsFor('34% used, and the rest is yours');
  codex.plan.weekResetsAt = Math.floor(Date.now() / 1000) + 3600;
  const session = '.codex/sessions/2026/12/29/rollout-today.jsonl';
  writeFiles(machine.home, { [session]: '' });
  await waitsFor('your own sessions was active');
  expect(codex.api.requests).toEqual([]);
  utimesSync(join(machine.home, session), 0, 0);
  expect(await calibrate('run', 'short')).toMatchObject({ exitCode: 0 });
  expect(codex.sessions()).toHaveLength(2);
});

test("start --agent codex sets up beside Claude Code's files, from Codex's own default, and checks Codex", async () => {
  const { calibrate, codex, ...machine } = await machineWithCodex();
  rmSync(join(machine.projectDir, 'access-attestation.json'));
  git(machine.projectDir, 'init', '--quiet');
  commit(machine.projectDir, { 'fees.py': 'FEE = 1\n', 'test_fees.py': 'import unittest\n' });
  await calibrate('init', '--model', 'opus', '--effort', 'high');
  const claudes = machine.read('experiments/mine.yaml');

  expect((await calibrate('init', '--agent', 'codex')).stdout).toContain(
    'codex-mine.yaml: gpt-6.3-astra at low against sol',
  );
  expect(parseExperiment(machine.read('experiments/codex-mine.yaml'), '').candidates).toMatchObject([
    { agent: 'codex', model: 'gpt-6.2-sol', effort: 'low', setup: 'mine' },
  ]);
  expect(machine.read('experiments/mine.yaml')).toBe(claudes);

  rmSync(join(machine.projectDir, 'experiments/codex-ladder.yaml'));
  codex.plan.credits = true;
  const started = await calibrate('start', '--agent', 'codex');
  expect(`${started.stdout}${started.stderr}`).toMatch(
    /Wrote experiments\/codex-ladder.yaml[^]*purchased credits/,
  );
  expect([codex.api.requests, machine.runs()]).toEqual([[], []]);
});
