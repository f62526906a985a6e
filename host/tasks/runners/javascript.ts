import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { escapePath, globSync } from 'tinyglobby';
import { fileOf, OUTSIDE_TESTS, type TestCase } from '../../../core/tasks/outcomes.ts';
import { shellQuote } from '../../../core/text.ts';
import { installDriver, sealed, words, type Job, type Prepared, type Runner } from './runner.ts';

const SCRIPT = '{js,jsx,mjs,cjs,ts,tsx,mts,cts}';
const isScript = (path: string) => /\.[cm]?[jt]sx?$/.test(path);
const isNamedAsTest = (path: string) => /\.(test|spec)\.[cm]?[jt]sx?$/.test(path);

export const nodeTest: Runner = {
  languages: () => ['node'],
  needsPackages: false,
  usualTests: ['**/{*.test,*-test,*_test,test-*,test}.{js,mjs,cjs,ts}', 'test/*.{js,mjs,cjs}'],
  canRun: (path) => /\.[cm]?[jt]s$/.test(path),
  check: ({ tests, options }) => words(['node', ...options, '--test', ...tests]),
  prepare(job) {
    // It fails only if node-assertions.mjs finds the assertions as they were when the process began.
    plantInEachFile(
      job,
      `;process.getBuiltinModule('node:test').test('${job.plant}', () => {
  if (globalThis['${job.plant}']()) throw new Error('planted');
});`,
    );
    const url = (name: string) => pathToFileURL(installDriver(job, name)).href;
    const command = [
      'node',
      `--import=${url('node-assertions.mjs')}?${job.plant}`,
      ...job.options,
      '--test',
      `--test-reporter=${url('node-reporter.mjs')}`,
      `--test-reporter-destination=${job.reportFile}`,
    ];
    return sealed(job, words([...command, ...job.tests]));
  },
};

export const vitest: Runner = {
  languages: () => ['node'],
  needsPackages: true,
  usualTests: [`**/*.{test,spec}.${SCRIPT}`],
  canRun: isNamedAsTest,
  check: ({ tests, options }) => words(['vitest', 'run', ...options, ...tests]),
  prepare(job) {
    const { plant } = job;
    const body = refusing([...FALSE_CLAIMS, 'expect([1]).toStrictEqual([2])', 'assert.equal(1, 2)']);
    plantInEachFile(
      job,
      `;import * as ${plant} from 'vitest';
${plant}.test('${plant}', () => { const { assert, expect } = ${plant}; ${body} });`,
    );
    const ours = [
      `--reporter=${installDriver(job, 'vitest-reporter.mjs')}`,
      '--bail=0',
      '--coverage.enabled=false',
    ];
    // Vitest takes a path for a part of any other, and would also run the files that have it in theirs.
    const wanted = new Set(job.tests);
    const unwanted = globSync(`**/*.${SCRIPT}`, {
      cwd: job.cwd,
      ignore: ['**/node_modules'],
      followSymbolicLinks: false,
    })
      .filter(
        (path) =>
          !wanted.has(path) && job.tests.some((test) => path.toLowerCase().includes(test.toLowerCase())),
      )
      .map((path) => `--exclude=${escapePath(path)}`);
    // Outside CI a snapshot that is missing would be written, and its test would pass.
    const run = withReporter(
      job,
      `CI=1 vitest run ${words([...job.options, ...ours, ...unwanted, ...job.tests])}`,
    );
    // The projects of a workspace take no notice of --exclude.
    const isWanted = ({ id }: TestCase) => id === OUTSIDE_TESTS || wanted.has(fileOf(id));
    return {
      ...run,
      parse: async (report) =>
        (await run.parse(report)).filter((each) => unwanted.length === 0 || isWanted(each)),
    };
  },
};

export const jest: Runner = {
  languages: () => ['node'],
  needsPackages: true,
  usualTests: [`**/*.{test,spec}.${SCRIPT}`, `**/__tests__/**/*.${SCRIPT}`],
  canRun: (path) => isNamedAsTest(path) || (isScript(path) && path.includes('__tests__/')),
  // A project's coverage threshold would fail any run of a few files.
  check: ({ tests, options }) =>
    words([
      'jest',
      ...options,
      '--coverage=false',
      '--watchman=false',
      // It would read a path such as app/[id]/page.test.js as a pattern.
      ...(tests.length > 0 ? ['--runTestsByPath', ...tests] : []),
    ]),
  prepare(job) {
    for (const test of job.tests)
      plantInEachFile(
        { ...job, tests: [test] },
        jestPlant(job.plant, readFileSync(join(job.cwd, test), 'utf8')),
      );
    const reporter = installDriver(job, 'jest-reporter.cjs');
    const preload = `CALIBRATE_NODE_OPTIONS="$NODE_OPTIONS" NODE_OPTIONS=${shellQuote(`--require ${JSON.stringify(reporter)}`)}" $NODE_OPTIONS"`;
    const ours = [`--reporters=${reporter}`, '--ci', '--no-bail', '--coverage=false', '--watchman=false'];
    const args = [...job.options, ...ours, '--forceExit', '--runTestsByPath', ...job.tests];
    return withReporter(job, `${preload} jest ${words(args)}`);
  },
};

export const mocha: Runner = {
  languages: () => ['node'],
  needsPackages: true,
  usualTests: [`test/*.${SCRIPT}`, `**/*.{test,spec}.${SCRIPT}`],
  canRun: isScript,
  check({ tests, options }, suite) {
    const all = suite.flatMap((pattern) =>
      pattern.startsWith('!') ? ['--ignore', pattern.slice(1)] : pattern,
    );
    return words(['mocha', ...options, ...(tests.length > 0 ? tests : all)]);
  },
  prepare(job) {
    const { plant, tests, options } = job;
    writeFileSync(join(job.driverDir, 'job.json'), JSON.stringify({ plant, tests }));
    const reporter = installDriver(job, 'mocha-reporter.cjs');
    const ours = ['--reporter', reporter, '--no-bail', '--no-parallel', '--exit'];
    return withReporter(job, words(['mocha', '--require', reporter, ...options, ...ours, ...tests]));
  },
};

export const bun: Runner = {
  languages: () => ['node'],
  needsPackages: true,
  usualTests: [`**/*{.,_}{test,spec}.${SCRIPT}`],
  canRun: (path) => /[._](test|spec)\.[cm]?[jt]sx?$/.test(path),
  // Without ./ Bun takes a path for a part of any other.
  check: ({ tests, options }) => words(['bun', 'test', ...options, ...tests.map((test) => `./${test}`)]),
  prepare(job) {
    const { plant, reportFile } = job;
    plantInEachFile(
      job,
      `;{ const { test, expect } = require('bun:test'); test('${plant}', () => { ${refusing(FALSE_CLAIMS)} }); }`,
    );
    const options = [...job.options, '--reporter=junit', `--reporter-outfile=${reportFile}`];
    const [log, report] = [shellQuote(`${reportFile}.log`), shellQuote(reportFile)];
    // Some versions leave an error between tests out of the report.
    const outside = shellQuote(`<testcase name="${OUTSIDE_TESTS}"><error/></testcase>`);
    return {
      command: `CI=1 ${bun.check({ ...job, options }, [])} </dev/null >${log} 2>&1
status=$?; grep -q '^# Unhandled error between tests' ${log} && echo ${outside} >>${report}
grep -Ev '^[(]pass[)]|${plant}' ${log} | tail -n 400; exit $status`,
      async parse(xml) {
        const cases = (await import('../../../core/tasks/junit-xml.ts')).parseJunit(xml, { bySuites: true });
        const loaded = new Set(cases.filter(({ id }) => id.includes(plant)).map(({ id }) => fileOf(id)));
        const reported = new Set(cases.map(({ id }) => fileOf(id)));
        return [
          ...cases.map((each) => ({
            ...each,
            id: each.id.replace(
              /::\(unhandled error\)$/,
              loaded.has(fileOf(each.id)) ? `::${OUTSIDE_TESTS}` : '',
            ),
          })),
          ...job.tests.filter((id) => !reported.has(id)).map((id) => ({ id, outcome: 'failed' as const })),
        ];
      },
    };
  },
};

/** With `injectGlobals: false` a file has only what it imports, which may not be all that the planted test needs. */
function jestPlant(plant: string, text: string): string {
  const isImported = /from ['"]@jest\/globals['"]/.test(text);
  const api = isImported
    ? plant
    : `(typeof globalThis.test === 'function' ? globalThis : require('@jest/globals'))`;
  // On one line, so that one comment keeps ts-jest's type check off it.
  return `// @ts-ignore
;${isImported ? `import * as ${plant} from '@jest/globals';` : ''}{ const { test, expect } = ${api}; test('${plant}', () => { ${refusing(FALSE_CLAIMS)} }); }`;
}

const FALSE_CLAIMS = [
  'expect(1).toBe(2)',
  'expect([1]).toEqual([2])',
  'expect({ a: 1 }).toMatchObject({ a: 2 })',
  'expect(0).toBeTruthy()',
  'expect([1]).toContain(2)',
  "expect('a').toMatch(/b/)",
  'expect(() => {}).toThrow()',
];

/** The body of a test that fails only if every claim is refused. */
function refusing(claims: string[]): string {
  const refused = '(claim) => { try { claim(); return false; } catch (error) { return true; } }';
  return `if ([${claims.map((claim) => `() => ${claim}`).join(', ')}].every(${refused})) throw new Error('planted');`;
}

/** Each file runs apart from the others, so each needs its own planted test. */
function plantInEachFile({ cwd, tests }: Job, code: string): void {
  for (const test of tests) appendFileSync(join(cwd, test), `\n${code}\n`);
}

function withReporter(job: Job, command: string): Prepared {
  const seal = installDriver(job, 'seal.cjs');
  return sealed(
    job,
    `CALIBRATE_SEAL=${shellQuote(seal)} CALIBRATE_REPORT=${shellQuote(job.reportFile)} ${command}`,
  );
}
