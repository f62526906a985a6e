import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, posix, relative } from 'node:path';
import {
  goImports,
  goModule,
  goTestNames,
  parseGoTest,
  WITHOUT_PLANT,
} from '../../../core/tasks/go-report.ts';
import { shellQuote } from '../../../core/text.ts';
import { readTexts } from '../tree.ts';
import { words, type Prebuild, type Runner } from './runner.ts';

/** Past this, whole packages are run and the tests of other files are left out of the report. */
const MAX_PATTERN_LENGTH = 8000;

const packagesOf = (tests: string[]) =>
  [...new Set(tests.map((test) => dirname(test)))].map((folder) => (folder === '.' ? '.' : `./${folder}`));

const prebuild: Prebuild = {
  manifests: /(^|\/)go\.(mod|sum|work|work\.sum)$/,
  async plan(tree, directory, options) {
    const sources = [...tree.files.keys()].filter((path) => /^(?!.*\b(vendor|testdata)\/).*\.go$/.test(path));
    const imports = new Set(
      [...(await readTexts(tree, sources)).values()].flatMap((text) => goImports(text ?? '')),
    );
    // The project's own packages are not there, so they are among those that `go list` finds fault with.
    const usable = '{{if not (or .Error .DepsErrors (eq .Name "main"))}}import _ "{{.ImportPath}}"{{end}}';
    const test = 'package stub\nimport "testing"\nfunc TestStub(t *testing.T) {}\n';
    return {
      stubs: new Map([[join(directory, 'stub/stub_test.go'), test]]),
      command: `{ echo package stub; ${words(['go', 'list', '-e', '-f', usable, 'testing', ...imports])}; } >imports
mv imports stub/stub.go && ${words(['go', 'test', ...options, './stub'])}`,
    };
  },
  // Go never changes an entry, so links to the shared, read-only ones will do.
  share(from, to) {
    for (const folder of readdirSync(from).filter((name) => name.length === 2)) {
      mkdirSync(join(to, folder), { recursive: true });
      for (const name of readdirSync(join(from, folder)))
        symlinkSync(join(from, folder, name), join(to, folder, name));
    }
    // Otherwise Go would clear out the entries for being old.
    writeFileSync(join(to, 'trim.txt'), String(Math.floor(Date.now() / 1000)));
  },
};

export const go: Runner = {
  languages: () => ['go'],
  needsPackages: true,
  usualTests: ['**/*_test.go', '!**/testdata/**'],
  canRun: (path) => path.endsWith('_test.go'),
  check: ({ tests, options }) =>
    words(['go', 'test', ...options, ...(tests.length > 0 ? packagesOf(tests) : ['./...'])]),
  prepare({ cwd, tests, options, plant, reportFile }) {
    const root = moduleRoot(cwd);
    const own = tests.filter((test) => moduleRoot(dirname(join(cwd, test))) === root);
    const module = root ? goModule(readFileSync(join(root, 'go.mod'), 'utf8')) : '';
    const plantFile = `zz_${plant}_test.go`;
    const files = new Map<string, string>();
    const names = new Set<string>();
    for (const test of own) {
      const text = readFileSync(join(cwd, test), 'utf8');
      const folder = dirname(join(cwd, test));
      const importPath = posix.join(module, relative(root ?? cwd, folder));
      for (const name of [...goTestNames(text), `Test_${plant}`]) files.set(`${importPath} ${name}`, test);
      for (const name of goTestNames(text)) names.add(name);
      const clause = /^package \w+/m.exec(text)?.[0] ?? `package ${basename(folder)}`;
      const planted = `${clause}\nimport "testing"\nfunc Test_${plant}(t *testing.T) { t.Fail() }\n`;
      if (!/^\/\/ ?(go:build|\+build)/m.test(text)) writeFileSync(join(folder, plantFile), planted);
    }
    // The code under test could print a report of its own, so neither a file nor a flag tells it the planted name.
    const pattern = `^(${[...names, 'Test_test_[0-9a-f]+'].join('|')})$`;
    const run = pattern.length > MAX_PATTERN_LENGTH ? [] : ['-run', pattern];
    const exec = `sh -c 'rm -f zz_test_*_test.go; exec "$@"' sh`;
    const goTest = (some: string[]) =>
      `go test ${words([...options, '-json', '-vet=off', '-count=1', '-exec', exec, ...run, ...packagesOf(some)])} </dev/null >>${shellQuote(reportFile)}`;
    // The planted test fails each package, which hides a TestMain that would. So these run again without it.
    const withMain = own.filter((test) => hasTestMain(dirname(join(cwd, test))));
    const again = `; status=$?; echo ${WITHOUT_PLANT} >>${shellQuote(reportFile)}; ${goTest(withMain)}; exit $status`;
    return {
      command: `: >${shellQuote(reportFile)}; ${goTest(own)}${withMain.length > 0 ? again : ''}`,
      parse: (report) => parseGoTest(report, files),
    };
  },
  prebuild,
};

function hasTestMain(folder: string): boolean {
  return readdirSync(folder, { withFileTypes: true })
    .filter((entry) => entry.isFile() && entry.name.endsWith('_test.go'))
    .some(({ name }) => /^func TestMain\(/m.test(readFileSync(join(folder, name), 'utf8')));
}

function moduleRoot(folder: string): string | undefined {
  if (existsSync(join(folder, 'go.mod'))) return folder;
  return dirname(folder) === folder ? undefined : moduleRoot(dirname(folder));
}
