import { expect, test } from 'vitest';
import { loadExperiment } from '../../../host/experiments.ts';
import { writeJson } from '../../../host/files.ts';
import { draftPlan } from '../../../host/gates/draft.ts';
import { overtakenBy } from '../../../host/runs/list.ts';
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

test('a study whose twin spent first is registered anew, not resumed', async () => {
  const register = async (projectDir: string) => {
    const loaded = await loadExperiment(projectDir, 'study');
    const wish: Wish = { projectDir, loaded, machine: 'imac', rehearsal: false, origin: 'command' };
    const run = await openRun(wish);
    writeJson(run.path('pre-artifacts', 'plan.json'), draftPlan(wish, run.id));
    return { wish, run };
  };
  const [one, twin] = [await register(makeFolder()), await register(makeFolder())];
  expect(resumableRun(twin.wish)?.id).toBe(twin.run.id);

  writeFiles(one.run.path('trials'), { 'first/start-1.json': '{}' });
  expect([overtakenBy(one.run), overtakenBy(twin.run)]).toEqual([undefined, one.run.id]);
  expect(resumableRun(twin.wish)).toBeUndefined();
});

test('a paused run says which task has been edited, added or removed', async () => {
  const projectDir = makeFolder();
  const loaded = await loadExperiment(projectDir, 'study');
  const wish: Wish = { projectDir, loaded, machine: 'imac', rehearsal: false, origin: 'command' };
  const run = await openRun(wish);
  writeJson(run.path('pre-artifacts', 'plan.json'), draftPlan(wish, run.id));
  writeFiles(run.path('trials'), { 'first/start-1.json': '{}' });

  const [edited, removed, ...rest] = loaded.tasks;
  const tasks = [{ ...edited!, hash: 'other' }, ...rest, { ...edited!, name: 'fresh' }];
  expect(() => resumableRun({ ...wish, loaded: { ...loaded, tasks, hash: 'other' } })).toThrow(
    `the task ${edited?.name} has been edited, the task ${removed?.name} has been removed, the task fresh has been added.`,
  );
});
