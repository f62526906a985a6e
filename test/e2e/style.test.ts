import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import type { ApiRequest, Script } from '../../agents/claude/rehearsal/scripted-api.ts';
import { writeFiles } from '../support/folders.ts';
import { LIGHT_CLIENT, REAL_IN_TRIALS } from '../support/light-client.ts';
import { createMachine } from '../support/machine.ts';
import { workspaceOf } from '../support/scripts.ts';
import { numbered } from '../support/style.ts';

const GLOBAL = '# Rules\n\nKEPT-LINE\n\n## Response Style\n\nSTYLE-LINE: be concise.\n';
const experiment = (keys: object) =>
  JSON.stringify({
    rule: 'style',
    baseline: { name: 'none' },
    candidates: [{ name: 'mine', claude_md: { source: 'auto' } }],
    ...keys,
  });
const carries = (request: ApiRequest, text: string) => JSON.stringify(request.body).includes(text);

/** Terse where the style section reached it. For the first prompt it reads a file before it answers. */
const obeys: Script = (request) => {
  if (request.index === 0 && carries(request, 'Prompt 1')) {
    return { tools: [{ name: 'Read', input: { file_path: `${workspaceOf(request)}/src/fees.js` } }] };
  }
  return { text: 'The fee is wrong here. '.repeat(carries(request, 'STYLE-LINE') ? 1 : 10) };
};

test("the user's CLAUDE.md reaches one arm only, is never written, and gives CHANGED and a profile", async () => {
  const files = {
    'experiments/mine.yaml': experiment({ prompts: numbered(6), sequences: [['First turn', 'Second turn']] }),
    'CLAUDE.md': 'PROJECT-LINE',
  };
  const machine = await createMachine({ client: REAL_IN_TRIALS, script: obeys, files });
  const live = join(writeFiles(machine.home, { '.claude/CLAUDE.md': GLOBAL }), '.claude/CLAUDE.md');
  const before = statSync(live);

  const { stdout, stderr, exitCode } = await machine.calibrate('run', 'mine', '--yes', '--json');
  expect(exitCode, stderr).toBe(0);
  expect(JSON.parse(stdout)).toMatchObject({
    decision: 'CHANGED',
    pairs: 7,
    only_visible_moved: true,
    counters: {
      words: { reading: 'changed', baseline: 50, difference: -45 },
      hedges: { reading: 'equivalent' },
      files_read: { baseline: expect.closeTo(1 / 6, 5) },
    },
    drift: { words: { pairs: 1, opening: -45, difference: 0 } },
  });

  expect(stderr).toContain('none answered the prompt');
  expect(stderr).toContain('mine answered all 2 messages');

  const run = machine.runs()[0]!;
  for (const { arm, session_id } of run.results()!.trials) {
    const requests = machine.api.requests.filter(({ session }) => session === session_id);
    const seen = requests.map((request) =>
      ['KEPT-LINE', 'STYLE-LINE', 'PROJECT-LINE'].filter((line) => carries(request, line)).join(),
    );
    expect(new Set(seen)).toEqual(new Set([arm === 'mine' ? 'KEPT-LINE,STYLE-LINE' : '']));
  }
  expect(machine.api.requests.filter((request) => carries(request, 'function lateFee'))).toHaveLength(2);
  expect(
    machine.api.requests.filter(
      (request) => carries(request, 'First turn') && carries(request, 'Second turn'),
    ),
  ).toHaveLength(2);
  expect(run.plan()?.candidates[0].claude_md?.source).toBe('~/.claude/CLAUDE.md');
  expect(readFileSync(live, 'utf8')).toBe(GLOBAL);
  expect(statSync(live)).toMatchObject({ ino: before.ino, ctimeMs: before.ctimeMs });

  expect(readFileSync(run.path('report.html'), 'utf8')).toContain('<blockquote>The fee is wrong here.');
  for (const command of ['decide', 'verify'])
    expect(await machine.calibrate(command)).toMatchObject({ stdout: 'CHANGED', exitCode: 0 });

  expect(await machine.calibrate('apply', 'mine', '--yes')).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('edit your CLAUDE.md yourself'),
  });

  expect(await machine.calibrate('profile', 'save', 'Terse')).toMatchObject({ exitCode: 0 });
  expect(machine.read('profiles/terse.json')).not.toMatch(/Prompt 1|STYLE-LINE|The fee/);
  expect(await machine.calibrate('profile', 'save', 'terse', '--arm', 'none')).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('--force'),
  });
  expect(JSON.parse((await machine.calibrate('profile', 'list', '--json')).stdout)).toMatchObject({
    profiles: [{ name: 'terse', arm: 'mine', means: { words: 5 } }],
  });
  expect(JSON.parse((await machine.calibrate('profile', 'rank', 'terse', '--json')).stdout)).toMatchObject({
    ranked: [{ rank: 1, arm: 'none', largest_gap: { counter: 'words', bands: 45 } }],
  });
});

test('a dropped section is missing from the request of that arm alone', async () => {
  const source = { source: 'CLAUDE.md' };
  const arms = {
    baseline: { name: 'whole', claude_md: source },
    candidates: [{ name: 'lean', claude_md: { ...source, drop: ['## Response Style'] } }],
  };
  const files = { 'CLAUDE.md': GLOBAL, 'experiments/lean.yaml': experiment({ ...arms, prompts: ['Why?'] }) };
  const machine = await createMachine({ client: LIGHT_CLIENT, script: obeys, files });
  const { stdout } = await machine.calibrate('run', 'lean', '--json');

  expect(JSON.parse(stdout)).toMatchObject({
    decision: 'INCONCLUSIVE',
    counters: { words: { baseline: 5, difference: 45 } },
  });
  expect(machine.api.requests.map((request) => carries(request, 'KEPT-LINE'))).toEqual([true, true]);
  expect(machine.read('CLAUDE.md')).toBe(GLOBAL);
});

test('a rehearsal of an A/A check needs no account and says what it is', async () => {
  const files = {
    'experiments/aa.yaml': experiment({
      candidates: [{ name: 'again' }],
      aa_check: true,
      prompts: ['Why?'],
      tasks: ['invoice'],
    }),
  };
  const machine = await createMachine({ client: LIGHT_CLIENT, files });
  const { stdout } = await machine.calibrate('run', 'aa', '--rehearse');

  expect(stdout).toContain('DECISION: INCONCLUSIVE (REHEARSAL)');
  expect(readFileSync(machine.runs()[0]!.path('report.md'), 'utf8')).toContain(
    '| invoice | passed | passed |',
  );
  expect(machine.api.requests).toEqual([]);
});

test('an empty reply fails its own trial, and no control', async () => {
  const files = { 'CLAUDE.md': GLOBAL, 'experiments/mine.yaml': experiment({ prompts: ['Why?'] }) };
  const machine = await createMachine({
    client: REAL_IN_TRIALS,
    script: (request) => (carries(request, 'KEPT-LINE') ? {} : obeys(request)),
    files,
  });
  const { stdout, exitCode } = await machine.calibrate('run', 'mine', '--json');

  expect(exitCode).toBe(3);
  expect(JSON.parse(stdout)).toMatchObject({
    decision: 'INCONCLUSIVE',
    prompts_answered: { baseline: 1, candidate: 0 },
  });
});

test.each([
  [1, { valid: true, counters: { words: { pairs: 1 } } }, 0],
  [2, { valid: false, counters: { words: { pairs: 1, difference: -45, reading: 'inconclusive' } } }, 3],
])('the cost cap after the first of %i prompts keeps what was measured', async (prompts, json, exit) => {
  const limits = { max_cost_usd: 2.5 };
  const files = {
    'CLAUDE.md': GLOBAL,
    'experiments/mine.yaml': experiment({
      prompts: ['Why?', 'How?'].slice(0, prompts),
      tasks: ['invoice'],
      limits,
    }),
  };
  // At $10 for a million, each trial costs a dollar.
  const usage = { input_tokens: 100_000 };
  const machine = await createMachine({
    client: LIGHT_CLIENT,
    script: async (request) => ({ ...(await obeys(request)), usage }),
    files,
  });
  const { stdout, stderr, exitCode } = await machine.calibrate('run', 'mine', '--yes', '--json');

  expect(exitCode, stderr).toBe(exit);
  expect(JSON.parse(stdout)).toMatchObject(json);
  expect(stderr).toContain('Raise limits.max_cost_usd');
  expect(await machine.calibrate('verify')).toMatchObject({ exitCode: 0 });
});

test("the built-in experiment prepares on the project's CLAUDE.md where there is no global one", async () => {
  const machine = await createMachine({ client: LIGHT_CLIENT, files: { 'CLAUDE.md': GLOBAL } });
  const { stdout, stderr, exitCode } = await machine.calibrate('prepare', 'style');

  expect(exitCode, stderr).toBe(0);
  expect(stdout).toContain('style takes 114 trials, with 174 messages in all.');
  expect(machine.read('results/prepared/pre-artifacts/preregistered_failures.md')).toContain(
    'CLAUDE.md from CLAUDE.md',
  );
  expect((await machine.calibrate('watch', 'style')).stderr).toContain('114 trials, which is over that cap');
  expect(machine.api.requests).toEqual([]);
});

const dropping = { candidates: [{ name: 'lean', claude_md: { source: 'auto', drop: ['## Tone'] } }] };

test.each([
  ['a missing source', {}, /There is no CLAUDE\.md/],
  ['an empty source', { 'CLAUDE.md': ' \n' }, /CLAUDE\.md is empty/],
  [
    'a section that is not there',
    { 'CLAUDE.md': GLOBAL, 'experiments/style.yaml': experiment(dropping) },
    /Tone/,
  ],
  [
    'identical arms',
    { 'experiments/style.yaml': experiment({ candidates: [{ name: 'again' }] }) },
    /identical/,
  ],
])('%s is refused before any call', async (_name, files, cause) => {
  const machine = await createMachine({ files });
  expect(await machine.calibrate('run', 'style', '--yes')).toMatchObject({
    exitCode: 2,
    stderr: expect.stringMatching(cause),
  });
  expect(machine.api.requests).toEqual([]);
  expect(machine.runs()).toEqual([]);
});
