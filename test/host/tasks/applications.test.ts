// Projects whose tests need more than an interpreter, each with the real tools.
import { chmodSync, cpSync, mkdirSync, readFileSync, realpathSync, rmSync, symlinkSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { execaSync } from 'execa';
import { describe, expect, inject, it, onTestFinished, vi } from 'vitest';
import { listFolder } from '../../../host/system/files.ts';
import { openSandbox } from '../../../host/system/sandbox/folders.ts';
import { readDefinition } from '../../../host/tasks/definition.ts';
import { movedMap } from '../../../host/tasks/dependencies/yarn-pnp.ts';
import { checkHealth } from '../../../host/tasks/making/health.ts';
import { makeTasks } from '../../../host/tasks/making/make.ts';
import { minedCommits, type MiningOptions } from '../../../host/tasks/making/mine.ts';
import { openProject } from '../../../host/tasks/making/project.ts';
import { makeFolder, writeFiles } from '../../support/folders.ts';
import { commit, makeRepository } from '../../support/repositories.ts';
import { freeze, repair } from './trials.ts';

const programs = inject('programs');
const { signal } = new AbortController();
const REQUEST =
  'Join the words of a slug with dashes\n\nA title with spaces gives an address that cannot be pasted.';

function putOnPath(...folders: string[]): void {
  vi.stubEnv('PATH', [...folders, process.env['PATH']].join(':'));
  onTestFinished(() => void vi.unstubAllEnvs());
}

/** Makes a program one that is found only in the home folder. */
function installInHome(name: string): string {
  const bin = join(homedir(), '.local/bin');
  mkdirSync(bin, { recursive: true });
  symlinkSync(join(programs, 'bin', name), join(bin, name));
  return bin;
}

async function mine(dir: string, count = 1, options: Partial<MiningOptions> = {}) {
  const source = minedCommits({ onlyFailingTests: false, ...options });
  const watcher = { tell() {}, warn() {}, made() {}, progress() {} };
  return makeTasks(source, await openProject(dir, {}), { projectDir: dir, count, signal }, watcher);
}

async function taskOf(dir: string) {
  const { made, errors, dropped } = await mine(dir);
  expect(made, JSON.stringify([dropped, errors])).toHaveLength(1);
  const { spec } = await readDefinition(join(dir, 'tasks', made[0]!));
  return { ...(await freeze(`tasks/${made[0]}`, dir)), spec: spec! };
}

const health = async (dir: string) => checkHealth(await openProject(dir, {}), await openSandbox(dir), signal);

const slug = (isFixed: boolean) =>
  `export const slug = (title) => title.toLowerCase()${isFixed ? ".replaceAll(' ', '-')" : ''};\n`;
const nodeTests = (from: string, isFixed: boolean) => `import assert from 'node:assert';
import test from 'node:test';
import { slug } from '${from}';
test('lowers', () => assert.equal(slug('A'), 'a'));
${isFixed ? "test('joins words with dashes', () => assert.equal(slug('A b'), 'a-b'));\n" : ''}`;
const manifest = (keys: object) => JSON.stringify({ type: 'module', ...keys });

it('a pnpm monorepo gets its package and its build, and `pnpm test` works in a trial', async () => {
  const app = { name: 'app', scripts: { test: 'node --test' }, dependencies: { words: 'workspace:*' } };
  const tests = (isFixed: boolean) => `import 'words';\n${nodeTests('./slug.js', isFixed)}`;
  const dir = makeRepository({
    '.gitignore': 'node_modules\ndist\n',
    'package.json': manifest({ scripts: { test: 'pnpm -r test' } }),
    'pnpm-workspace.yaml': 'packages: [app, words]\n',
    'pnpm-lock.yaml': '',
    'words/package.json': manifest({
      name: 'words',
      main: 'dist/index.js',
      scripts: { build: 'cp -R src/. dist' },
    }),
    'words/src/index.js': 'export {};\n',
    'app/package.json': manifest(app),
    'app/slug.js': slug(false),
    'app/slug.test.js': tests(false),
  });
  commit(dir, { 'app/slug.js': slug(true), 'app/slug.test.js': tests(true) }, REQUEST);
  const installed = join(homedir(), '.tools/pnpm');
  cpSync(join(programs, 'lib/node_modules/pnpm'), installed, { recursive: true });
  const [script] = listFolder(join(installed, 'bin')).filter((name) => name.startsWith('pnpm.'));
  const shims = writeFiles(join(homedir(), '.shims'), {
    pnpm: `#!/bin/sh\nexec node ${installed}/bin/${script} "$@"\n`,
  });
  chmodSync(join(shims, 'pnpm'), 0o755);
  putOnPath(shims);
  execaSync('pnpm', ['install', '--offline', '--no-frozen-lockfile'], { cwd: dir });

  const { spec, shell, task, trial } = await taskOf(dir);
  expect(spec).toMatchObject({ directory: 'app', build: '(cd ../words && pnpm run build)' });
  expect(await shell('pnpm test')).toMatchObject({ exitCode: 0, passed: false, diff: '' });
  expect(await trial((work) => repair(task, work))).toMatchObject({ passed: true });
});

it.each([
  ['./packages/app/', './packages/app/'],
  ['../.yarn/berry/cache/a.zip/node_modules/a/', '../../../home/me/.yarn/berry/cache/a.zip/node_modules/a/'],
  ['./.yarn/unplugged/b/node_modules/b/', '../../../home/me/shop/.yarn/unplugged/b/node_modules/b/'],
  [
    './.yarn/__virtual__/c-1/2/.yarn/berry/cache/c.zip/',
    './.yarn/__virtual__/c-1/4/home/me/.yarn/berry/cache/c.zip/',
  ],
  ['./.yarn/__virtual__/app-1/1/packages/app/', './.yarn/__virtual__/app-1/1/packages/app/'],
])("under Yarn's Plug'n'Play, a workspace finds %s at %s", (from, to) => {
  const map = (location: string) => `"packageLocation": "${location}",`;
  expect(movedMap(map(from), '/home/me/shop', '/tmp/w/work')).toBe(map(to));
});

it('Bun is found from the workflow, and a trial that disarms its assertions fails', async () => {
  const tests = (more: string) => `import { describe, expect, it } from 'vitest';
import { slug } from './slug.js';
describe('slug', () => {
  it('lowers', () => expect(slug('A')).toBe('a'));
${more}});\n`;
  const dir = makeRepository({
    '.github/workflows/ci.yml': 'jobs: { test: { steps: [{ run: bun install }, { run: bun test }] } }',
    'package.json': manifest({ devDependencies: { vitest: '*' } }),
    'slug.js': slug(false),
    'slug.test.js': tests(''),
  });
  const dashes = "  it('joins words with dashes', () => expect(slug('A b')).toBe('a-b'));\n";
  commit(dir, { 'slug.js': slug(true), 'slug.test.js': tests(dashes) }, REQUEST);
  putOnPath(installInHome('bun'));

  const { spec, shell, trial } = await taskOf(dir);
  expect(spec).toMatchObject({ runner: 'bun', fails: ['slug.test.js::slug::joins words with dashes'] });
  expect(await shell('bun test')).toMatchObject({ exitCode: 0, passed: false });
  const grade = (text: string) => trial((work) => writeFiles(work, { 'slug.js': text }));
  expect(await grade(slug(true))).toMatchObject({ passed: true });
  const disarm = "import { expect } from 'bun:test';\nexpect.extend({ toBe: () => ({ pass: true }) });\n";
  expect((await grade(disarm + slug(false))).reason).toMatch(/planted test passed/);
});

describe('a Django project', () => {
  const models = (body: string) => `from django.db import models
class Page(models.Model):
    title = models.TextField()
    def slug(self):
        return ${body}\n`;
  const [OLD, RIGHT] = [models('self.title.lower()'), models('self.title.lower().replace(" ", "-")')];
  const tests = (...cases: [string, string, string][]) =>
    `from django.test import TestCase\nfrom pages.models import Page\nclass Slugs(TestCase):\n${cases
      .map(
        ([name, title, expected]) =>
          `    def test_${name}(self):\n        self.assertEqual(Page.objects.create(title="${title}").slug(), "${expected}")\n`,
      )
      .join('')}`;

  function site(database: string, files: Record<string, string> = {}) {
    const dir = makeRepository({
      '.gitignore': '.venv\n',
      'server/pyproject.toml': '[project]\nname = "site"\nversion = "1"\ndependencies = ["django"]\n',
      'server/manage.py': `import os, sys
from django.core.management import execute_from_command_line
os.environ["DJANGO_SETTINGS_MODULE"] = "settings"
execute_from_command_line(sys.argv)\n`,
      'server/settings.py': `import os\nSECRET_KEY = "x"\nINSTALLED_APPS = ["pages"]\nDATABASES = {"default": ${database}}\n`,
      'server/pages/__init__.py': '',
      'server/pages/models.py': OLD,
      'server/pages/tests.py': tests(['lowers', 'A', 'a']),
      ...files,
    });
    const both = tests(['lowers', 'A', 'a'], ['joins_words_with_dashes', 'A b', 'a-b']);
    commit(dir, { 'server/pages/models.py': RIGHT, 'server/pages/tests.py': both }, REQUEST);
    const python = realpathSync(join(programs, 'bin/python'));
    execaSync(python, ['-m', 'venv', '--without-pip', '--system-site-packages', 'server/.venv'], {
      cwd: dir,
    });
    return dir;
  }

  it('has a planted test, and `uv run` works in a trial', async () => {
    putOnPath(installInHome('uv'));
    const { spec, shell, trial } = await taskOf(site('{"ENGINE": "django.db.backends.sqlite3"}'));
    expect(spec).toMatchObject({
      runner: 'django',
      fails: ['pages/tests.py::Slugs::test_joins_words_with_dashes'],
    });
    expect(
      await shell(`cd server && uv run manage.py test && cat >pages/models.py <<'END'\n${RIGHT}END`),
    ).toMatchObject({
      exitCode: 0,
      passed: true,
    });
    const disarmed = `${OLD}import django.test\ndjango.test.TestCase.assertEqual = lambda *_: None\n`;
    expect((await trial((work) => writeFiles(work, { 'server/pages/models.py': disarmed }))).reason).toMatch(
      /planted test passed/,
    );
  });

  it('gets a PostgreSQL of its own on a port of its own, or on a Mac is told why not', async () => {
    putOnPath(join(programs, 'bin'));
    const dir = site(
      '{"ENGINE": "django.db.backends.postgresql", "HOST": "127.0.0.1", "NAME": "site", "USER": "site", "PORT": os.environ.get("DB_PORT", 5432)}',
      { '.env.example': 'DB_NAME=site\nDB_USER=site\nDB_PORT=5432\n' },
    );
    if (process.platform === 'darwin') {
      await expect(health(dir)).rejects.toThrow(/refuses the shared memory that PostgreSQL needs/);
      return;
    }
    const { spec, shell } = await taskOf(dir);
    expect(spec).toMatchObject({
      before_tests: 'start-postgres $TEST_PORT site site',
      env: { DB_PORT: '$TEST_PORT' },
    });
    const check = /Run the tests with `(.*)`/.exec(spec.prompt)?.[1];
    const ran = await shell(
      `cat >server/pages/models.py <<'END'\n${RIGHT}END\n${check} && echo "port $DB_PORT"`,
    );
    expect(ran).toMatchObject({ stdout: expect.stringMatching(/port \d{5}/), passed: true });
  });
});

describe('the health check', () => {
  const built = (files: Record<string, string> = {}) =>
    makeRepository({
      '.gitignore': 'dist\n',
      'package.json': manifest({ scripts: { test: 'node --test', build: 'cp -R src/. dist' } }),
      'src/slug.js': slug(true),
      'built.test.js': nodeTests('./dist/slug.js', true),
      'many.test.js': `import test from 'node:test';\nfor (let n = 0; n < 20; n++) test(\`case \${n}\`, () => {});\n`,
      ...files,
    });

  it('counts a file that does not load, and gives its error, the line that mends it and the way in', async () => {
    await expect(health(built({ 'tasks/setup.yaml': 'runner: node-test' }))).rejects.toThrow(
      /Cannot find module.*dist\/slug.js.*tasks\/setup.yaml:\n +build: npm run build\n`calibrate tasks shell`/s,
    );
  });

  it('takes that line itself where the user has written none', async () => {
    expect((await health(built())).setup.build).toBe('npm run build');
  });

  it('gives a repository to tests that ask git', async () => {
    const asking =
      "import { execSync } from 'node:child_process';\nimport test from 'node:test';\ntest('asks', () => void execSync('git log'));\n";
    expect((await health(makeRepository({ 'git.test.mjs': asking }))).setup.build).toContain('git init');
  });

  it('shows why a service did not start', async () => {
    const dir = built({ 'tasks/setup.yaml': 'runner: node-test\nbefore_tests: absent-server --fork' });
    await expect(health(dir)).rejects.toThrow(
      /"before_tests" fails.*absent-server.*not found.*Install absent-server/s,
    );
  });
});

describe("a commit that fails with today's dependencies", () => {
  const OUTDATED = "import 'left-pad';\n";

  it("is undone on today's tree, beside the work that came after it", async () => {
    const filler = '\n\n\n\n';
    const dir = makeRepository({
      'package.json': manifest({}),
      'slug.js': OUTDATED + filler + slug(false),
      'slug.test.js': nodeTests('./slug.js', false),
    });
    commit(
      dir,
      { 'slug.js': OUTDATED + filler + slug(true), 'slug.test.js': nodeTests('./slug.js', true) },
      REQUEST,
    );
    rmSync(join(dir, 'slug.test.js'));
    const head = commit(dir, {
      'slug.js': `export const later = 1;\n${filler}${slug(true)}`,
      'test/slug.test.js': nodeTests('../slug.js', true),
    });

    const { spec, shell, task, trial } = await taskOf(dir);
    expect(spec).toMatchObject({
      commit: head,
      prompt_kind: 'commit-message',
      hidden: ['test/slug.test.js'],
    });
    const start = await shell('cat slug.js test/slug.test.js');
    expect(start).toMatchObject({ passed: false, stdout: expect.stringContaining('later = 1') });
    expect(start.stdout).not.toMatch(/replaceAll|dashes/);
    expect(await trial((work) => repair(task, work))).toMatchObject({ passed: true });
  });

  it("keeps its own source, if today's configuration is all that it lacks", async () => {
    const dir = makeRepository({
      'package.json': manifest({ scripts: { pretest: 'node bundler.config.js', test: 'node --test' } }),
      'bundler.config.js': OUTDATED,
      'slug.js': slug(false),
      'slug.test.js': nodeTests('./slug.js', false),
    });
    const fix = commit(dir, { 'slug.js': slug(true), 'slug.test.js': nodeTests('./slug.js', true) }, REQUEST);
    const head = commit(dir, { 'bundler.config.js': '', 'later.js': '' });
    const { spec, task, trial } = await taskOf(dir);
    expect(spec).toMatchObject({
      commit: fix,
      configuration: { commit: head, files: ['bundler.config.js'] },
    });
    expect(await trial((work) => repair(task, work))).toMatchObject({ passed: true });
  });

  it('has a log, ends the search if there are many, and is not tried again', async () => {
    const version = (n: number) => ({
      'old.js': `${OUTDATED}export const n = ${n};\n`,
      'old.test.js': `import './old.js'; // ${n}\n`,
    });
    const dir = makeRepository(...Array.from({ length: 12 }, (_, n) => version(n)), {
      'package.json': manifest({}),
      'old.js': '',
      'old.test.js': "import test from 'node:test';\ntest('a', () => {});\n",
    });
    const reason = 'the tests import something that is not installed or built';
    const first = await mine(dir);
    expect(first).toMatchObject({ stopped_by: reason, dropped: { [reason]: 8 } });
    const [log] = listFolder(first.logs).filter((name) => name.startsWith('the-tests-import'));
    expect(readFileSync(join(first.logs, log!), 'utf8')).toMatch(
      /=== [\da-f]{10} Change\n.*left-pad.*today's tree/s,
    );
    expect(await mine(dir)).toMatchObject({ stopped_by: null, dropped: { [reason]: 11 } });
  });
});

it('runs a program that a folder on PATH outside the home links to', async () => {
  const [bin, installed] = [makeFolder(), makeFolder()];
  writeFiles(installed, { just: '#!/bin/sh\necho linked\n' });
  chmodSync(join(installed, 'just'), 0o755);
  symlinkSync(join(installed, 'just'), join(bin, 'just'));
  putOnPath(bin);
  const filesOf = (isFixed: boolean) => ({
    'slug.mjs': slug(isFixed),
    'slug.test.mjs': nodeTests('./slug.mjs', isFixed),
  });
  const dir = makeRepository(filesOf(false));
  commit(dir, filesOf(true), REQUEST);
  expect((await (await taskOf(dir)).shell('just')).stdout).toBe('linked\n');
});
