import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { draftPlan } from '../../../host/run/draft.ts';
import { answersTo, loadExperiment } from '../../../host/run/experiments.ts';
import { FIXTURES_DIR } from '../../../host/system/paths.ts';
import { makeFolder, writeFiles } from '../../support/folders.ts';

it('studies medium against high on at least twelve built-in repairs', async () => {
  const projectDir = makeFolder();
  const plan = draftPlan({ projectDir, loaded: await loadExperiment(projectDir, 'study'), rehearsal: false });
  expect(plan).toMatchObject({
    rule: 'study',
    baseline: { effort: 'high' },
    candidates: [{ effort: 'medium' }],
  });
  expect(plan.tasks.filter(({ graded }) => graded).length).toBeGreaterThanOrEqual(12);
});

it('still answers to the hash that it had as a file of format 1, which a user’s own file does not', async () => {
  const projectDir = makeFolder();
  const builtIn = await loadExperiment(projectDir, 'study');
  const text = readFileSync(join(FIXTURES_DIR, 'experiments', 'study.yaml'), 'utf8');
  const former = text.replace('format: 2', 'format: 1').replace('420 }', '420, max_pairs: 120 }');
  writeFiles(projectDir, { 'experiments/former.yaml': former, 'experiments/mine.yaml': text });
  const { hash } = await loadExperiment(projectDir, 'former');
  expect(builtIn.hash).not.toBe(hash);
  expect(answersTo(builtIn, hash)).toBe(true);
  expect(answersTo(await loadExperiment(projectDir, 'mine'), hash)).toBe(false);
});
