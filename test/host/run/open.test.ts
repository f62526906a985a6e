import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { draftPlan } from '../../../host/run/draft.ts';
import { loadExperiment } from '../../../host/run/experiments.ts';
import { rivalStudy } from '../../../host/run/list.ts';
import { openRun, prepareResultsFolder, resumableRun, type RunOptions } from '../../../host/run/open.ts';
import { writeJson } from '../../../host/system/files.ts';
import { agents } from '../../support/agents.ts';
import { makeFolder, writeFiles } from '../../support/folders.ts';

test('asking for a canary never resumes a paused study', async () => {
  const projectDir = makeFolder();
  const loaded = await loadExperiment(projectDir, 'study');
  const study: RunOptions = {
    projectDir,
    loaded,
    agents,
    machine: 'imac',
    rehearsal: false,
    origin: 'command',
  };
  const paused = await openRun(study);
  writeFiles(paused.path('trials'), { 'first/start-1.json': '{}' });

  expect(() => resumableRun({ ...study, rule: 'canary', buildsOn: 'study-1' })).toThrow(
    `cancel ${paused.id}`,
  );
  expect(resumableRun(study)?.id).toBe(paused.id);
});

test('a study whose twin spent first is registered anew, not resumed', async () => {
  const register = async (projectDir: string) => {
    const loaded = await loadExperiment(projectDir, 'study');
    const runOptions: RunOptions = {
      projectDir,
      loaded,
      agents,
      machine: 'imac',
      rehearsal: false,
      origin: 'command',
    };
    const run = await openRun(runOptions);
    writeJson(run.path('pre-artifacts', 'plan.json'), draftPlan(runOptions, run.id));
    return { runOptions, run };
  };
  const [one, twin] = [await register(makeFolder()), await register(makeFolder())];
  expect(resumableRun(twin.runOptions)?.id).toBe(twin.run.id);

  writeFiles(one.run.path('trials'), { 'first/start-1.json': '{}' });
  expect([rivalStudy(one.run), rivalStudy(twin.run)]).toEqual([undefined, one.run.id]);
  expect(resumableRun(twin.runOptions)).toBeUndefined();
});

test('a paused run says which task has been edited, added or removed', async () => {
  const projectDir = makeFolder();
  const loaded = await loadExperiment(projectDir, 'study');
  const runOptions: RunOptions = {
    projectDir,
    loaded,
    agents,
    machine: 'imac',
    rehearsal: false,
    origin: 'command',
  };
  const run = await openRun(runOptions);
  writeJson(run.path('pre-artifacts', 'plan.json'), draftPlan(runOptions, run.id));
  writeFiles(run.path('trials'), { 'first/start-1.json': '{}' });

  const [edited, removed, ...rest] = loaded.tasks;
  const tasks = [{ ...edited!, hash: 'other' }, ...rest, { ...edited!, name: 'fresh' }];
  expect(() => resumableRun({ ...runOptions, loaded: { ...loaded, tasks, hash: 'other' } })).toThrow(
    `the task ${edited?.name} has been edited, the task ${removed?.name} has been removed, the task fresh has been added.`,
  );
});

test("a Go project's results are no part of its module", () => {
  const [go, other] = [makeFolder({ 'go.mod': 'module shop\n' }), makeFolder()];
  for (const dir of [go, other]) prepareResultsFolder(dir);
  expect([go, other].map((dir) => existsSync(join(dir, 'results', 'go.mod')))).toEqual([true, false]);
});
