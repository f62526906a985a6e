import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { installDriver, parseSealed, words } from './driver.ts';
import type { Runner } from './runner.ts';

/** Fails only if node-assertions.mjs finds the assertions as they were when the process began. */
const plantedTest = (name: string) => `
;process.getBuiltinModule('node:test').test('${name}', () => {
  if (globalThis['${name}']()) throw new Error('planted');
});
`;

export const nodeTest: Runner = {
  languages: () => ['node'],
  needsPackages: false,
  usualTests: ['**/{*.test,*-test,*_test,test-*,test}.{js,mjs,cjs,ts}', 'test/*.{js,mjs,cjs}'],
  canRun: (path) => /\.[cm]?[jt]s$/.test(path),
  check: ({ tests }) => `node --test ${words(tests)}`,
  prepare(job) {
    // Each file runs in a process of its own, so each needs its own planted test.
    for (const test of job.tests) appendFileSync(join(job.cwd, test), plantedTest(job.plant));
    const url = (name: string) => pathToFileURL(installDriver(job, name)).href;
    return words([
      'node',
      `--import=${url('node-assertions.mjs')}?${job.plant}`,
      '--test',
      `--test-reporter=${url('node-reporter.mjs')}`,
      `--test-reporter-destination=${job.reportFile}`,
      ...job.tests,
    ]);
  },
  parse: parseSealed,
};
