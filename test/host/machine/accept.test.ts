import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { remember } from '../../../features/watch/memory.ts';
import { claimRecalibration } from '../../../features/watch/watch.ts';
import { acceptRequest } from '../../../host/machine/requests.ts';
import { loadExperiment } from '../../../host/run/experiments.ts';
import { mirror } from '../../../host/run/mirror.ts';
import { openRun } from '../../../host/run/open.ts';
import { projectName } from '../../../host/run/projects.ts';
import { writeAtomic } from '../../../host/system/files.ts';
import { agents } from '../../support/agents.ts';
import { makeFolder } from '../../support/folders.ts';

async function setUp(origin: 'remote' | 'schedule') {
  const projectDir = makeFolder();
  const { hash } = await loadExperiment(projectDir, 'quick');
  const ref = { project: projectName(projectDir), experiment: 'quick', hash };
  const ask = () =>
    acceptRequest(
      { agents, name: 'imac', projectDir },
      { ...ref, rehearsal: false, origin },
      'asker',
      origin === 'schedule' ? claimRecalibration : openRun,
    );
  return { projectDir, ref, ask };
}

test('an earlier verdict does not stand in for the run that a request opens', async () => {
  const { projectDir, ask } = await setUp('remote');
  const earlier = await ask();
  writeAtomic(earlier.path('results.json'), '{}');
  mirror(earlier, 'results.json');
  earlier.send({ type: 'finish', summary: null });

  await ask();
  expect(existsSync(join(projectDir, 'results', 'results.json'))).toBe(false);
  expect(existsSync(earlier.path('results.json'))).toBe(true);
});

test('a request resumes a run that Ctrl-C paused under the worker', async () => {
  const { ask } = await setUp('remote');
  const paused = await ask();
  paused.send({ type: 'pause' });
  expect((await ask()).id).toBe(paused.id);
  expect(paused.status()).toMatchObject({ pausedByUser: false, owner: { kind: 'worker', asker: 'asker' } });
});

test('a change that has had its recalibration gets no second one', async () => {
  const { ref, ask } = await setUp('schedule');
  remember(ref, { due: 'an upgrade' });
  const run = await ask();
  expect((await ask()).id).toBe(run.id);
  run.send({ type: 'finish', summary: null });
  await expect(ask()).rejects.toThrow('No recalibration is due');
});

test('a request brings no waiver with it', async () => {
  const { ask } = await setUp('remote');
  (await ask()).send({ type: 'ask', asked: { credits_enabled: true, reserve_percent: 100 } });
  expect((await ask()).record()).toMatchObject({ credits_enabled: false, reserve_percent: null });
});
