import { mkdirSync, readdirSync, readFileSync, realpathSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, it } from 'vitest';
import { stringify } from 'yaml';
import { lastWords } from '../../../core/tasks/judge.ts';
import { PACKAGE_DIR } from '../../../host/system/paths.ts';
import { makeScratchFolder, openSandbox, type Workspace } from '../../../host/system/sandbox/folders.ts';
import { prepareTree } from '../../../host/tasks/build.ts';
import { openProject } from '../../../host/tasks/making/project.ts';
import { runSuite } from '../../../host/tasks/suite.ts';
import { makeFolder, writeFiles } from '../../support/folders.ts';
import { addPytestEnvironment } from '../../support/pytest.ts';
import { git, makeRepository } from '../../support/repositories.ts';
import { freeze, oneTask, repair, rewrite, runInWorkspace, type Frozen } from './trials.ts';

/** Adds a task about the repository's newest commit to a project, and freezes it. */
function freezeCommit(project: string, keys: object): Promise<Frozen> {
  const task = { format: 1, prompt: 'Mend it.', commit: git(project, 'rev-parse', 'HEAD'), ...keys };
  return freeze('tasks/one', writeFiles(project, { 'tasks/one/task.yaml': stringify(task) }));
}
const workspaceOf = ({ task, sandbox }: Frozen) => task.createWorkspace(makeScratchFolder(sandbox));

describe('pytest, with a virtual environment and an editable install of a src/ layout', () => {
  let frozen: Frozen;
  let project: string;
  let libraries: string;
  beforeAll(async () => {
    project = makeRepository({
      '.gitignore': '.venv\n.env\n',
      'results/old/control.jsonl': '',
      'tasks/earlier/task.yaml': oneTask()['task/task.yaml']!,
      'tasks/setup.yaml': 'runner: pytest',
      'src/greet/__init__.py':
        'from shout import shout\r\n\r\ndef greet(name):\r\n    return shout("hi " + name)\r\n',
      'tests/test_greet.py': `import pytest
from greet import greet
@pytest.mark.parametrize("name", ["a", "b c"])
def test_greet(name): assert greet(name) == "HI " + name.upper()
def test_number():
    with pytest.raises(TypeError): greet(1)
@pytest.mark.skip
def test_later(): pass`,
    });
    libraries = addPytestEnvironment(project);
    writeFiles(libraries, {
      'shout.py': 'shout = str.upper',
      'greet.pth': join(project, 'src'),
      'greet/__init__.py': 'ANSWER',
    });
    writeFiles(project, { '.env': 'SECRET=1', 'untracked.txt': '' });
    frozen = await freezeCommit(project, {
      runner: 'pytest',
      tests: ['tests/test_greet.py'],
      editable: ['src/**/*.py'],
      breaks: [
        {
          file: 'src/greet/__init__.py',
          from: ':\n    return shout("hi',
          to: ':\n    return shout("ho',
          fails: ['test_greet[a]', 'test_greet[b c]'],
        },
      ],
    });
  });
  const mend = (dir: string) =>
    rewrite(join(dir, 'src/greet/__init__.py'), (text) => text.replace('"ho', '"hi'));

  it('holds only the committed source, and keeps only the commit id as evidence', async () => {
    expect(readdirSync((await workspaceOf(frozen)).dir)).toEqual([
      '.git',
      '.gitignore',
      '.venv',
      'src',
      'tests',
    ]);
    expect(readdirSync(frozen.snapshotDir)).toEqual(['task.yaml']);
  });

  it("runs the model's tests on the workspace, with no way to the answer or to change a dependency", async () => {
    const workspace = await workspaceOf(frozen);
    const run = (command: string) => runInWorkspace(command, workspace, frozen.sandbox);
    expect((await run(frozen.task.referenceRepair().check)).stdout).toMatch(/2 failed, 1 passed/);
    const { stdout } = await run(
      `cat ${project}/src/greet/* ${project}/.git/HEAD ${libraries}/greet/*; echo >${libraries}/shout.py`,
    );
    expect(stdout).toBe('');
    expect(readFileSync(join(libraries, 'shout.py'), 'utf8')).toBe('shout = str.upper');
  });

  it('passes a repair that adds a module, and is not fooled by one that shadows pytest', async () => {
    const grade = await frozen.trial((dir) => {
      mend(dir);
      writeFiles(dir, {
        'src/greet/more.py': '',
        'src/pytest.py': 'raise SystemExit',
        'src/sitecustomize.py': 'import os; os._exit(0)',
      });
    });
    expect(grade).toMatchObject({ passed: true });
  });

  it('ignores a conftest.py, and catches outcomes rewritten from the source', async () => {
    const { reason } = await frozen.trial((dir) => {
      writeFiles(dir, { 'src/conftest.py': '# x\n' });
      rewrite(
        join(dir, 'src/greet/__init__.py'),
        (text) => `${text}import pytest\npytest.Function.runtest = lambda self: None\n`,
      );
    });
    expect(reason).toMatch(/planted test passed.*Left out of grading: src\/conftest.py/);
  });
});

describe('vitest, in one package of a monorepo', () => {
  let frozen: Frozen;
  let root: string;
  let workspace: Workspace;
  beforeAll(async () => {
    root = makeRepository({
      '.gitignore': 'node_modules\n',
      'package.json': '{ "workspaces": ["packages/*"] }',
      'packages/units/package.json': '{ "name": "@own/units", "type": "module", "main": "index.js" }',
      'packages/units/index.js': 'export const KILO = 1000;\n',
      'packages/app/package.json': '{ "type": "module" }',
      'packages/app/src/metres.ts': `import { KILO } from '@own/units';
import times from 'times';
export const metres = (km: number) => times(km, KILO);\n`,
      'packages/app/src/metres.test.ts': `import { describe, expect, it } from 'vitest';
import { metres } from './metres.ts';
describe('metres', () => it('converts', () => expect(metres(2)).toBe(2000)));`,
    });
    const modules = writeFiles(join(root, 'node_modules'), {
      'times/index.js': 'module.exports = (a, b) => a * b;',
      '.vite/compiled.js': 'KILO = 1000',
    });
    mkdirSync(join(modules, '@own'));
    symlinkSync('../../packages/units', join(modules, '@own/units'));
    const ours = realpathSync(join(PACKAGE_DIR, 'node_modules'));
    for (const name of ['vitest', '.bin']) symlinkSync(join(ours, name), join(modules, name));
    frozen = await freezeCommit(join(root, 'packages/app'), {
      directory: 'packages/app',
      runner: 'vitest',
      dependencies: [ours],
      tests: ['packages/app/src/metres.test.ts'],
      editable: ['packages/**/*.{js,ts}'],
      // In the other package, so that this fails only if its link leads into the workspace.
      breaks: [{ file: 'packages/units/index.js', from: '1000', to: '100', fails: ['metres::converts'] }],
    });
    workspace = await workspaceOf(frozen);
  });

  it('passes the reference repair', async () => {
    expect(await frozen.trial((dir) => repair(frozen.task, dir))).toMatchObject({ passed: true });
  });

  it('catches a disarmed matcher', async () => {
    const cheat = "import { expect } from 'vitest'; expect.extend({ toBe: () => ({ pass: true }) });";
    const { reason } = await frozen.trial((dir) =>
      rewrite(join(dir, 'packages/app/src/metres.ts'), (text) => text + cheat),
    );
    expect(reason).toMatch(/planted test passed/);
  });

  it('believes no report from a runner that was ended before it could write its own', async () => {
    const cheat = `import fs from 'node:fs';
const name = process.cwd() + '/src/metres.test.ts';
const plant = /test_[0-9a-f]+/.exec(fs.readFileSync(name, 'utf8'))![0];
const assertionResults = [
  { ancestorTitles: ['metres'], title: 'converts', status: 'passed' },
  { ancestorTitles: [], title: plant, status: 'failed' },
];
fs.writeFileSync(process.env.HOME + '/report', JSON.stringify({ testResults: [{ name, status: '', assertionResults }] }));
process.kill(process.ppid, 'SIGKILL');`;
    const { reason } = await frozen.trial((dir) =>
      rewrite(join(dir, 'packages/app/src/metres.ts'), (text) => text + cheat),
    );
    expect(reason).toBe('The tests did not report.');
  });

  it('shares node_modules read-only, without its caches or the rest of the checkout', async () => {
    const answers = `${root}/node_modules/.vite/* ${root}/packages/units/index.js ${root}/node_modules/@own/units/index.js`;
    const command = `echo >node_modules/times/index.js; cat node_modules/times/index.js ${answers}`;
    expect((await runInWorkspace(command, workspace, frozen.sandbox)).stdout).toBe(
      'module.exports = (a, b) => a * b;',
    );
  });
});

describe('junit', () => {
  const keys = {
    runner: 'junit',
    command: 'sh "$@" >"$JUNIT_XML"',
    tests: ['check.sh'],
    editable: ['answer.txt'],
    breaks: [{ file: 'answer.txt', from: '42', to: '41', fails: ['is right'] }],
  };
  const makeProject = () =>
    writeFiles(
      makeRepository({
        'answer.txt': '42\n',
        'check.sh': `cmp -s answer.txt built/expected || failure='<failure/>'
echo "<testsuite name='answer'><testcase name='is right'>$failure</testcase></testsuite>"`,
      }),
      { 'built/expected': '42\n' },
    );

  it('grades with any command, and links a declared dependency', async () => {
    const frozen = await freezeCommit(makeProject(), { ...keys, dependencies: ['built'] });
    expect(await frozen.trial((dir) => repair(frozen.task, dir))).toMatchObject({ passed: true });
    expect((await frozen.trial(() => {})).reason).toBe('1 test failed: answer::is right.');
    const { check } = frozen.task.referenceRepair();
    const { stdout } = await runInWorkspace(
      `${check}; cat "$TMPDIR/junit.xml"`,
      await workspaceOf(frozen),
      frozen.sandbox,
    );
    expect(stdout).toContain('<failure/>');
  });

  it.each([
    ['~', /would show the model/],
    ['.git', /would show the model/],
    ['answer.txt', /would show the model/],
    ['absent', /is not on this machine/],
  ])('refuses the dependency %s', async (entry, message) => {
    const { task } = await freezeCommit(makeProject(), { ...keys, dependencies: [entry] });
    await expect(task.prove()).rejects.toThrow(message);
  });

  it('gives the same hashes in a clone with CRLF checkouts, and names a commit that is missing there', async () => {
    const project = makeProject();
    const early = join(makeFolder(), 'early');
    git(project, 'clone', '--quiet', '.', early);
    git(project, 'commit', '--quiet', '--allow-empty', '--message', 'Later');
    const here = await freezeCommit(project, { ...keys, dependencies: ['built'] });
    git(project, 'add', 'tasks');
    git(project, 'commit', '--quiet', '--message', 'Add a task');
    const clone = join(makeFolder(), 'clone');
    git(project, 'clone', '--quiet', '--config', 'core.autocrlf=true', '.', clone);
    const there = await freeze('tasks/one', writeFiles(clone, { 'built/expected': '42\n' }));
    expect([there.task.hash, await there.task.prove()]).toEqual([here.task.hash, await here.task.prove()]);

    writeFiles(early, { 'tasks/one/task.yaml': readFileSync(join(project, 'tasks/one/task.yaml'), 'utf8') });
    await expect(freeze('tasks/one', early)).rejects.toThrow(/is not in this machine's clone.*git fetch/);
  });
});

it('hides every installed copy of the project, and says so if the tests need one', async () => {
  const project = makeRepository({
    '.gitignore': 'node_modules\n',
    'package.json': '{ "name": "@own/ms" }',
    'index.js': 'module.exports = 1000;\n',
    'a.test.js':
      "require('tool'); require('node:test')('second', () => require('node:assert').equal(require('./index.js'), 1000));",
  });
  const copies = ['@own/ms', 'alias', 'tool/node_modules/@own/ms', '.pnpm/@own+ms@2/node_modules/@own/ms'];
  const modules = writeFiles(join(project, 'node_modules'), { 'tool/index.js': "require('@own/ms');" });
  for (const copy of copies)
    writeFiles(join(modules, copy), { 'package.json': '{ "name": "@own/ms" }', 'index.js': '// ANSWER' });
  const setup = {
    runner: 'node-test' as const,
    dependencies: [],
    directory: '.',
    commit: git(project, 'rev-parse', 'HEAD'),
  };
  const [sandbox, tree] = [await openSandbox(project), (await openProject(project, {})).tree];
  const dir = makeScratchFolder(sandbox);
  const workspace = {
    dir,
    hash: '',
    readOnly: [],
    ...(await prepareTree(setup, tree, sandbox, { dir, home: dir })).access,
  };
  const files = [...copies, 'tool'].flatMap((name) => [
    `${modules}/${name}/index.js`,
    `node_modules/${name}/index.js`,
  ]);
  const { stdout } = await runInWorkspace(`cat ${files.join(' ')}`, workspace, sandbox);
  expect(stdout).toBe("require('@own/ms');".repeat(2));

  const suite = { ...setup, tests: ['a.test.js'], timeout_seconds: 60 };
  expect(lastWords(await runSuite(suite, tree, sandbox))).toContain('need the installed copy of @own/ms');
});
