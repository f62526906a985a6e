import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { plainArm } from '../../../core/experiment/arm.ts';
import { Run } from '../../../host/run/run.ts';
import { trialOutputOf } from '../../../host/run/trial-files.ts';
import { writeJson } from '../../../host/system/files.ts';
import { PACKAGE_DIR } from '../../../host/system/paths.ts';
import { agents } from '../../support/agents.ts';
import { makeFolder, writeFiles } from '../../support/folders.ts';
import { streamLines } from '../../support/reports.ts';
import { resultOf } from '../../support/studies.ts';

const spec = { number: 1, label: 'one', pair: 1, arm: 'high', task: 'invoice' };

const plan = { baseline: { name: spec.arm, ...plainArm('opus') }, candidates: [] };

function runWith(files: Record<string, string>): Run {
  const run = new Run(makeFolder(), 'run-1');
  writeFiles(run.path(), { 'run.json': '{}', ...files });
  return run;
}

test("reads a trial's prompt, steps and failing tests from the run's folder", async () => {
  const tests = [{ test: 'adds', output: 'expected 3' }];
  const run = runWith({
    'pre-artifacts/tasks/invoice/task.yaml': readFileSync(
      join(PACKAGE_DIR, 'fixtures/tasks/invoice/task.yaml'),
      'utf8',
    ),
    'raw/one.stream.jsonl': streamLines.said('Done.'),
    'trials/one/failed-tests.json': JSON.stringify({ format: 1, tests }),
  });
  writeJson(run.path('steps/00001.json'), { trials: [{ ...spec, messages: ['Why?', 'And?'] }] });
  const records = trialOutputOf(run, plan, agents);
  expect(records.messages(resultOf(spec))).toEqual([expect.stringContaining('Repair invoice.py')]);
  expect(records.messages(resultOf(spec, { message_count: 2 }))).toEqual(['Why?', 'And?']);
  expect(await records.steps(spec)).toMatchObject([{ text: 'Done.' }]);
  expect(records.failedTests('one')).toEqual(tests);
});

test.each<Record<string, string>>([
  {},
  {
    'pre-artifacts/tasks/invoice/task.yaml': '[',
    'raw/one.stream.jsonl': '{"ty',
    'trials/one/failed-tests.json': '{',
  },
])('a missing or damaged file leaves only a gap: %#', async (files) => {
  const records = trialOutputOf(runWith(files), plan, agents);
  expect([records.messages(resultOf(spec)), await records.steps(spec), records.failedTests('one')]).toEqual([
    [],
    [],
    [],
  ]);
});
