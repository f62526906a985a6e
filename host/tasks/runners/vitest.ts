import { appendFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import * as z from 'zod';
import type { Outcome, TestCase } from '../../../core/tasks/outcomes.ts';
import { words } from './driver.ts';
import type { Runner } from './runner.ts';

/** Fails only if every false claim is refused. */
const plantedTest = (name: string) => `
;import * as ${name} from 'vitest';
${name}.test('${name}', () => {
  const { assert, expect } = ${name};
  const claims = [
    () => expect(1).toBe(2),
    () => expect([1]).toEqual([2]),
    () => expect([1]).toStrictEqual([2]),
    () => expect({ a: 1 }).toMatchObject({ a: 2 }),
    () => expect(0).toBeTruthy(),
    () => expect([1]).toContain(2),
    () => expect('a').toMatch(/b/),
    () => expect(() => {}).toThrow(),
    () => assert.equal(1, 2),
  ];
  if (claims.every((claim) => { try { claim(); return false; } catch { return true; } })) throw new Error('planted');
});
`;

const Report = z.object({
  testResults: z.array(
    z.object({
      name: z.string(),
      status: z.string(),
      message: z.string().nullish(),
      assertionResults: z.array(
        z.object({
          ancestorTitles: z.array(z.string()),
          title: z.string(),
          status: z.string(),
          failureMessages: z.array(z.string()).nullish(),
        }),
      ),
    }),
  ),
});

export const vitest: Runner = {
  languages: () => ['node'],
  needsPackages: true,
  usualTests: ['**/*.{test,spec}.{js,jsx,mjs,cjs,ts,tsx,mts,cts}'],
  canRun: (path) => /\.(test|spec)\.[cm]?[jt]sx?$/.test(path),
  check: ({ tests }) => `vitest run ${words(tests)}`,
  prepare({ cwd, tests, plant, reportFile }) {
    for (const test of tests) appendFileSync(join(cwd, test), plantedTest(plant));
    const options = ['--reporter=json', `--outputFile=${reportFile}`, '--bail=0', '--coverage.enabled=false'];
    // Outside CI a snapshot that is missing would be written, and its test would pass.
    return `CI=1 vitest run ${words([...options, ...tests])} </dev/null`;
  },
  parse: (report, { cwd }) =>
    Report.parse(JSON.parse(report)).testResults.flatMap((file): TestCase[] => {
      const path = relative(cwd, file.name);
      if (file.assertionResults.length === 0)
        return [
          { id: path, outcome: file.status === 'failed' ? 'failed' : 'skipped', detail: file.message ?? '' },
        ];
      return file.assertionResults.map(({ ancestorTitles, title, status, failureMessages }) => ({
        id: [path, ...ancestorTitles.filter(Boolean), title].join('::'),
        outcome: outcomeOf(status),
        detail: failureMessages?.join('\n') ?? '',
      }));
    }),
};

function outcomeOf(status: string): Outcome {
  return status === 'passed' || status === 'failed' ? status : 'skipped';
}
