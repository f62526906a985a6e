import { expect, test } from 'vitest';
import { loadExperiment } from '../../../host/experiments.ts';
import { openRun, resumableRun, type Wish } from '../../../host/runs/open.ts';
import { makeFolder, writeFiles } from '../../support/folders.ts';

test('asking for a canary never resumes a paused study', async () => {
  const projectDir = makeFolder();
  const loaded = await loadExperiment(projectDir, 'study');
  const study: Wish = { projectDir, loaded, machine: 'imac', rehearsal: false, origin: 'command' };
  const paused = await openRun(study);
  writeFiles(paused.path('trials'), { 'first/start-1.json': '{}' });

  expect(() => resumableRun({ ...study, rule: 'canary', cites: 'study-1' })).toThrow(`cancel ${paused.id}`);
  expect(resumableRun(study)?.id).toBe(paused.id);
});
