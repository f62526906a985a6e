import { expect, it } from 'vitest';
import { draftPlan } from '../../host/run/draft.ts';
import { loadExperiment } from '../../host/run/experiments.ts';
import { makeFolder } from '../support/folders.ts';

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
