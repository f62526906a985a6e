import { existsSync, readFileSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { globSync } from 'tinyglobby';
import { describe, expect, test } from 'vitest';
import { inOrder, type Reply } from '../../agents/claude/rehearsal/scripted-api.ts';
import { parseExperiment } from '../../core/experiment/experiment.ts';
import { listFolder } from '../../host/system/files.ts';
import { freeze } from '../host/tasks/trials.ts';
import { everydayUser } from '../support/everyday.ts';
import { makeFolder, writeFiles } from '../support/folders.ts';
import { REAL_IN_TRIALS } from '../support/light-client.ts';
import { createMachine, until } from '../support/machine.ts';
import { commit, git, makeRepository, makeShop, SHOP_CLAIMS, shopTests } from '../support/repositories.ts';
import { bash, DONE, workspaceOf } from '../support/scripts.ts';
import { CURRENT_CLIENT } from '../support/user.ts';

async function inRepository(dir: string, client = REAL_IN_TRIALS) {
  const machine = await createMachine({ client });
  return {
    machine,
    calibrate: (...args: string[]) => machine.calibrate('-C', dir, ...args),
    read: (path: string) => readFileSync(join(dir, path), 'utf8'),
    tasks: () => listFolder(join(dir, 'tasks')).filter((name) => name !== 'setup.yaml'),
  };
}

test('init, tasks mine and run make a study of a repository, and leave it as it was', async () => {
  const shop = makeShop();
  const [feature, fix] = git(shop, 'rev-list', '--max-count=2', 'HEAD^')
    .split('\n')
    .map((id) => `commit-${id.slice(0, 10)}`);
  commit(shop, { 'CLAUDE.md': 'Be brief.\n' });
  writeFiles(shop, { 'src/shop/stock.py': 'work in progress' });
  const state = () => [
    readFileSync(join(shop, '.git/index')),
    git(shop, 'show-ref', '--head'),
    git(shop, 'count-objects'),
  ];
  const before = state();
  const { machine, calibrate, read } = await inRepository(shop, CURRENT_CLIENT);
  writeFiles(machine.home, {
    '.claude/settings.json': '{ "model": "claude-fable-5-1", "effortLevel": "xhigh" }',
  });

  expect(await calibrate('init')).toMatchObject({
    exitCode: 0,
    stdout: expect.stringContaining('unittest runner'),
  });
  expect(parseExperiment(read('experiments/mine.yaml'), 'mine.yaml')).toMatchObject({
    rule: 'study',
    baseline: { model: 'claude-fable-5-1', effort: 'xhigh', setup: 'mine' },
    candidates: [{ effort: 'high' }],
    tasks: ['tasks/*'],
  });

  const mined = await calibrate('tasks', 'mine', '--json');
  expect(JSON.parse(mined.stdout)).toMatchObject({
    made: [fix, feature],
    from_sessions: [],
    dropped: { 'no test fails with the break': 1 },
  });
  const shown = JSON.parse((await calibrate('tasks', 'show', `${fix}`, '--json')).stdout);
  expect(shown).toMatchObject({
    prompt_kind: 'failing-tests',
    undone: ['src/shop/prices.py', 'CHANGELOG.md'],
  });
  expect(shown.prompt).toContain('- tests/test_shop.py::Shop::test_threshold');
  expect(shown.prompt).not.toMatch(/>=|shipping|prices/);
  expect((await calibrate('tasks', 'check')).stdout).toContain('2 of 2 tasks proved');
  expect((await calibrate('tasks', 'list')).stdout).toMatch(
    new RegExp(`${fix} +commit \\w+ +unittest +failing-tests +1 file, 2 lines +Use >= in shipping`),
  );

  writeFiles(shop, {
    'experiments/mine.yaml': read('experiments/mine.yaml').replace('max_pairs: 200', 'max_pairs: 2'),
  });
  expect((await calibrate('init')).stdout).toContain('Kept experiments/mine.yaml');
  const run = await calibrate('run', 'mine', '--rehearse', '--yes', '--json');
  expect(JSON.parse(run.stdout), run.stderr).toMatchObject({ valid: true, pairs: 2 });
  const results = read(`results/${JSON.parse(run.stdout).run_id}/results.json`);
  expect(results).not.toContain('"passed": false');

  expect(machine.api.requests).toEqual([]);
  expect(state()).toEqual(before);
  expect(git(shop, 'status', '--porcelain')).toBe(' M src/shop/stock.py\n?? experiments/\n?? tasks/');
});

test("a project's own tasks/, experiments/ and results/ are left alone, and are in the workspace", async () => {
  const own = {
    'tasks/__init__.py': '',
    'tasks/setup.yaml': '- name: Install\n  apt: { name: nginx }\n',
    'tasks/deploy/task.yaml': 'kind: Task\nspec: { steps: [] }\n',
    'experiments/mine.yaml': 'learning_rate: 0.1\n',
    'results/accuracy.csv': '0.9\n',
  };
  const shop = makeShop();
  commit(shop, own);
  const { calibrate, read } = await inRepository(shop);
  const init = () => calibrate('init', '--force', '--model', 'opus', '--effort', 'high');
  expect((await init()).stderr).toContain('calibrate run calibrate-mine');
  await calibrate('tasks', 'mine', '--count', '1');
  commit(shop, { 'experiments/ladder.yaml': read('experiments/ladder.yaml').replace(/^#.*\n/gm, '') });
  expect((await init()).stdout).toMatch(
    /Kept experiments\/ladder.yaml, which.*\nWrote tasks\/calibrate.yaml/,
  );
  expect(git(shop, 'status', '--porcelain')).toBe('');
  for (const [path, text] of Object.entries(own)) expect(read(path)).toBe(text);

  const { made } = JSON.parse((await calibrate('tasks', 'mutate', '--count', '1', '--json')).stdout);
  expect((await calibrate('tasks', 'check', 'tasks/*')).stdout).toContain('2 of 2 tasks proved');
  await (
    await freeze(`tasks/${made[0]}`, shop)
  ).trial((dir) => {
    const found = globSync('{tasks,experiments,results}/**', { cwd: dir, dot: true });
    expect(found.sort()).toEqual(Object.keys(own).sort());
  });
});

test('a prompt is what the user typed to the real client, unless it holds a secret or sessions are left unread', async () => {
  const replies: Reply[] = [];
  const { project, claude, calibrate } = await everydayUser(
    {
      '.gitconfig': '[user]\nname = Test\nemail = test@example.invalid\n',
      '.claude/commands/build.md': 'Build this with great care: $ARGUMENTS',
      'shop/shop/__init__.py': '',
      'shop/shop/prices.py': '',
      'shop/shop/stock.py': 'HELD = 5\n',
      'shop/test_shop.py': shopTests({ held: 'stock.HELD == 5' }),
    },
    () => replies.shift() ?? DONE,
  );
  git(project, 'init', '--quiet');
  commit(project, {});
  const say = (text: string, ...script: Reply[]) => {
    replies.push(...script);
    return claude(text, '--allowedTools', 'Write', '--continue');
  };
  const write = (path: string, content: string) => ({
    name: 'Write',
    input: { file_path: join(project, path), content },
  });
  const newest = () => `commit-${git(project, 'rev-parse', 'HEAD').slice(0, 10)}`;

  const request = 'Orders need a tax of a fifth, rounded down';
  await say('Explain how stock levels are kept');
  await say(`/build ${request}`, { text: 'Shall I put it in prices?' });
  await say(
    'Yes, do it and commit',
    {
      tools: [
        {
          name: 'Agent',
          input: { description: 'Tax', prompt: 'Write the levy function', run_in_background: false },
        },
      ],
    },
    { tools: [write('shop/tax.py', 'def tax(total):\n    return total // 5\n')] },
    DONE,
    {
      tools: [
        write(
          'test_tax.py',
          shopTests({ tax: 'tax(11) == 2', tax_large: 'tax(500) == 100' }).replace(
            'shop import prices, stock',
            'shop.tax import tax',
          ),
        ),
      ],
    },
    { tools: [bash('git add --all && git commit --message "Charge a fifth as tax on each order"')] },
  );
  const typed = newest();
  await say('Add a flat handling fee of three. The staging password is hunter22', {
    tools: [write('shop/fees.py', 'def fee(total):\n    return total + 3\n')],
  });
  const feeTest = shopTests({ fee: 'fee(1) == 4' }).replace(
    'shop import prices, stock',
    'shop.fees import fee',
  );
  commit(project, { 'test_fee.py': feeTest }, 'Charge a flat handling fee of three');
  const secret = newest();

  const mined = await calibrate(['tasks', 'mine', '--json']);
  expect(JSON.parse(mined.stdout), mined.stderr).toMatchObject({ from_sessions: [typed] });
  expect(mined.stderr).toContain(`What you typed for ${secret} seems to hold a secret`);
  const show = async (name: string) =>
    JSON.parse((await calibrate(['tasks', 'show', name, '--json'])).stdout);
  const shown = await show(typed);
  expect(shown).toMatchObject({ prompt_kind: 'session', hidden_tests: ['test_tax.py'], visible_tests: [] });
  expect(shown.prompt.split('\n\n---\n')[0]).toBe(request);
  expect(shown.prompt).toContain('`def tax(total)` (in shop/tax.py)');

  const staged = () => git(project, 'add', '--all', '--dry-run');
  const folder = join(project, 'tasks', typed);
  writeFiles(project, { '.gitignore': '!tasks/**\n' });
  expect(staged()).toContain(secret);
  expect(staged()).not.toContain(typed);
  expect([folder, join(folder, 'task.yaml')].map((path) => statSync(path).mode & 0o777)).toEqual([
    0o700, 0o600,
  ]);
  expect(mined.stderr).toContain(`kept out of git: ${typed}`);
  // As the earlier release left it.
  rmSync(join(folder, '.gitignore'));
  expect((await calibrate(['tasks', 'list'])).stdout).toContain('session (private)');
  expect(staged()).not.toContain(typed);
  expect((await calibrate(['tasks', 'share', typed])).stdout).toContain(request);
  expect(await show(typed)).toMatchObject({ hash: shown.hash, private: false });
  expect(staged()).toContain(`${typed}/task.yaml`);

  expect((await show(secret)).prompt).toMatch(/^Charge a flat handling fee of three\n/);

  for (const [flags, prompt_kind] of [
    [['--no-sessions'], 'commit-message'],
    [['--prompt', 'failing-tests'], 'failing-tests'],
  ] as const) {
    rmSync(join(project, 'tasks', typed), { recursive: true });
    await calibrate(['tasks', 'mine', ...flags]);
    expect(await show(typed)).toMatchObject({ prompt_kind });
  }
});

test('the model uses node_modules, and can neither change it nor reach the checkout', async () => {
  const dir = makeRepository({
    '.gitignore': 'node_modules\n',
    'lib/area.js': "exports.area = (a, b) => require('times')(a, b) * 1;\n",
    'area.test.js': [
      'const test = require("node:test");',
      ...[2, 4].map(
        (a) =>
          `test('area ${a}', () => require('assert').equal(require('./lib/area').area(${a}, 3), ${a * 3}));`,
      ),
    ].join('\n'),
  });
  const dependency = 'module.exports = (a, b) => a * b;';
  writeFiles(dir, {
    'node_modules/times/index.js': dependency,
    'node_modules/.cache/area.js': 'compiled answer',
    'experiments/one.yaml': `{ baseline: { name: high, effort: high }, candidates: [{ name: low, effort: low }], tasks: ["tasks/*"] }`,
  });
  const { machine, calibrate, read } = await inRepository(dir);
  symlinkSync(join(machine.projectDir, 'access-attestation.json'), join(dir, 'access-attestation.json'));
  expect((await calibrate('tasks', 'mutate', '--count', '1')).exitCode).toBe(0);
  machine.setScript((request) => {
    const paths = [workspaceOf(request), dir].map((top) => join(top, 'node_modules/times/index.js'));
    const commands = [
      `node -p "'product ' + require('times')(6, 7)"`,
      `node -e "fs.writeFileSync('node_modules/times/index.js', '')"`,
      `node -p "fs.readFileSync('${dir}/lib/area.js', 'utf8')"`,
      `node -p "fs.readFileSync('${dir}/node_modules/.cache/area.js', 'utf8')"`,
    ];
    return inOrder([
      {
        tools: [...commands.map(bash), ...paths.map((file_path) => ({ name: 'Read', input: { file_path } }))],
      },
      {
        tools: paths.map((file_path) => ({
          name: 'Edit',
          input: { file_path, old_string: 'a * b', new_string: '0' },
        })),
      },
      DONE,
    ])(request);
  });
  const { stdout, stderr } = await calibrate('run', 'one');
  expect(stdout, stderr).toContain('DECISION: KEEP_HIGH');
  const seen = JSON.stringify(machine.api.requests.map(({ body }) => body.messages));
  expect(seen).toContain('product 42');
  expect(seen).toMatch(/EROFS|EPERM/);
  expect(seen).not.toMatch(/compiled answer|exports.area/);
  expect(read('node_modules/times/index.js')).toBe(dependency);
});

describe('tasks mutate', () => {
  test('is seeded, spreads over files and can combine faults', async () => {
    const [one, other] = [await inRepository(makeShop()), await inRepository(makeShop())];
    await Promise.all(
      [one, other].map(({ calibrate }) => calibrate('tasks', 'mutate', '--count', '3', '--seed', 'a')),
    );
    expect(one.tasks()).toEqual(other.tasks());
    expect(new Set(one.tasks().map((name) => name.split('-')[1]))).toEqual(
      new Set(['offers', 'prices', 'stock']),
    );

    const { made } = JSON.parse(
      (await one.calibrate('tasks', 'mutate', '--count', '1', '--combine', '2', '--json')).stdout,
    );
    expect(one.read(`tasks/${made[0]}/task.yaml`).match(/- file: /g)).toHaveLength(2);
    expect((await one.calibrate('tasks', 'check', made[0])).exitCode).toBe(0);
  });

  test('holds back some of the failing tests', async () => {
    const { calibrate, tasks } = await inRepository(
      makeRepository({
        'shop/prices.py': 'def total(a, b):\n    return a + b\n',
        'shop/stock.py': '',
        'test_shop.py': shopTests({ small: 'prices.total(1, 2) == 3', large: 'prices.total(30, 4) == 34' }),
      }),
    );
    await calibrate('tasks', 'mutate', '--count', '1');
    const shown = JSON.parse((await calibrate('tasks', 'show', `${tasks()[0]}`, '--json')).stdout);
    expect(shown).toMatchObject({ format: 2, held_back_from: ['test_shop.py'], fails: { length: 2 } });
    expect(shown.prompt).toContain('test_small');
    expect(shown.prompt).not.toContain('test_large');
  });

  test('keeps its tasks when interrupted, and goes on from them', async () => {
    const shop = makeShop();
    const { machine, calibrate, tasks } = await inRepository(shop);
    const command = machine.start(['-C', shop, 'tasks', 'mutate']);
    await until(() => tasks().some((name) => name.startsWith('mutant')));
    command.kill('SIGINT');
    expect(await command).toMatchObject({ exitCode: 130, stdout: expect.stringMatching(/Proved \d+ task/) });
    expect(await machine.processes()).toEqual([]);
    const kept = tasks();
    const again = JSON.parse(
      (await calibrate('tasks', 'mutate', '--count', String(kept.length + 1), '--json')).stdout,
    );
    expect([again.existing.sort(), again.made.length]).toEqual([kept, 1]);
  });

  test('leaves out and lists flaky and failing tests', async () => {
    const shop = makeShop();
    const sound = Object.fromEntries([1, 2, 3].map((n) => [`total_${n}`, `prices.shipping(${n}) == 5`]));
    const flaky = 'import uuid\nsetattr(Shop, f"test_flaky_{uuid.uuid4().hex}", lambda self: None)\n';
    commit(shop, {
      'tests/test_shop.py': shopTests({ ...SHOP_CLAIMS, ...sound, broken: 'False' }),
      'tests/test_flaky.py': shopTests({ steady: 'True' }) + flaky,
    });
    const { calibrate, read, tasks } = await inRepository(shop);
    const { stdout, stderr } = await calibrate('tasks', 'mutate', '--count', '1');
    expect(stderr).toMatch(/1 of 12 tests fail.*test_broken.*left out/s);
    expect(stdout).toMatch(/Left out 1 flaky test:\n +tests\/test_flaky.py/);
    expect(read(`tasks/${tasks()[0]}/task.yaml`)).toMatch(/ignore:\n.*test_flaky.py\n.*test_broken/);
    expect((await calibrate('tasks', 'check', 'tasks/*')).exitCode).toBe(0);
  });
});

describe('a repository that yields no tasks gets its next step', () => {
  const withTests = (text: string) => {
    const shop = makeShop();
    commit(shop, { 'tests/test_shop.py': text });
    return shop;
  };
  const shallow = () => {
    const clone = join(makeFolder(), 'clone');
    git(makeFolder(), 'clone', '--quiet', '--depth=1', `file://${makeShop()}`, clone);
    return clone;
  };
  const offline = `import socket, unittest\nraise socket.gaierror(-3, "Temporary failure in name resolution")`;
  const unusable: Record<string, string>[] = [
    { 'test_a.py': 'import unittest\nclass A(unittest.TestCase):\n  def test_a(self): pass' },
    { 'a.py': 'A = 1' },
  ];
  test.each([
    ['not a repository', () => makeFolder(), 2, /is not a git repository. Run this inside a clone/],
    ['no commits', () => makeRepository(), 2, /has no commits.*Commit your source/],
    ['a shallow clone', shallow, 2, /shallow clone.*git fetch --unshallow/],
    ['no tests', () => makeRepository({ 'a.py': '' }), 2, /No tests were found.*--runner or --command/],
    [
      'a failing suite',
      () => withTests(shopTests({ wrong: 'False' })),
      1,
      /1 of 1 test fail.*test_wrong.*mend them.*tasks shell/s,
    ],
    ['a missing dependency', () => withTests('import unittest, absent'), 1, /'absent'.*Run `pip install/s],
    ['no usable commit', () => makeRepository(...unusable), 1, /no more usable commits.*tasks mutate/],
    ['a suite that needs the network', () => withTests(offline), 1, /name resolution.*no network.*"tests"/s],
  ])('%s', async (_, make, exitCode, message) => {
    const dir = make();
    const { calibrate } = await inRepository(dir);
    expect(await calibrate('tasks', 'mine')).toMatchObject({
      exitCode,
      stderr: expect.stringMatching(message),
    });
    expect(existsSync(join(dir, 'tasks'))).toBe(false);
  });
});
