import { expect, it } from 'vitest';
import { rungStudy } from '../../client/commands/run/rung.ts';
import { ladderOfStudy, rungsBelow } from '../../core/experiment/ladder.ts';
import { renderStudy } from '../../core/tasks/making/study-file.ts';
import { loadExperiment } from '../../host/run/experiments.ts';
import { makeFolder, writeFiles } from '../support/folders.ts';

const MINE = renderStudy({ model: 'claude-fable-5-1', effort: 'high' }).replace('tasks/*', 'invoice');
const LADDER = ladderOfStudy(MINE, 'experiments/mine.yaml');

function project(): string {
  const dir = makeFolder();
  writeFiles(dir, { 'experiments/mine.yaml': MINE, 'experiments/ladder.yaml': LADDER });
  return dir;
}

it('has a rung for each lower effort, and one for the next cheaper model', () => {
  expect(rungsBelow({ model: 'claude-opus-5[1m]', effort: 'xhigh' })).toMatchObject([
    ...['high', 'medium', 'low'].map((effort) => ({ effort })),
    { model: 'sonnet', effort: 'high' },
  ]);
  expect(rungsBelow({ model: 'unheard-of', effort: 'low' })).toEqual([]);
});

it('studies a rung with the baseline, tasks and trial limits of the ladder, in a file that it writes once', async () => {
  const dir = project();
  expect(await rungStudy(dir, 'ladder', 'medium')).toBe('mine');
  expect([await rungStudy(dir, 'Ladder', 'OPUS'), await rungStudy(dir, 'ladder', 'opus')]).toEqual([
    'ladder-opus',
    'ladder-opus',
  ]);
  const { experiment: mine } = await loadExperiment(dir, 'mine');
  const opus = { ...mine.baseline, name: 'opus', model: 'opus' };
  expect((await loadExperiment(dir, 'ladder-opus')).experiment).toEqual({
    ...mine,
    statedLimits: expect.anything(),
    candidates: [opus],
  });

  writeFiles(dir, { 'experiments/ladder.yaml': LADDER.replace('max_turns: 250', 'max_turns: 99') });
  await expect(rungStudy(dir, 'ladder', 'opus')).rejects.toThrow(/exists, with other/);
});

it('refuses a rung or a ladder that is none', async () => {
  await expect(rungStudy(project(), 'ladder', '../high')).rejects.toThrow(/medium, low, opus/);
  await expect(rungStudy(project(), 'mine', 'medium')).rejects.toThrow(/rule: compare/);
});
