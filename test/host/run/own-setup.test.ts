import { expect, test } from 'vitest';
import { draftPlan } from '../../../host/run/draft.ts';
import { editedSetup, setupFile } from '../../../host/run/edits.ts';
import { loadExperiment } from '../../../host/run/experiments.ts';
import { createRun, prepareResultsFolder } from '../../../host/run/open.ts';
import { withOwnSetup } from '../../../host/run/own-setup.ts';
import { agents } from '../../support/agents.ts';
import { makeHomeWithClient } from '../../support/audits.ts';
import { writeFiles } from '../../support/folders.ts';
import { described, GITHUB_TOKEN } from '../../support/own-setup.ts';

test('a task whose fix the set-up quotes is named and left out', async () => {
  const { project: projectDir } = makeHomeWithClient({
    'shop/CLAUDE.md': 'Last week it was mended with `if discounted_subtotal >= 10000:`.',
    'shop/experiments/mine.yaml': `rule: study
baseline: { name: high, effort: high, setup: mine }
candidates: [{ name: medium, effort: medium }]
tasks: [invoice, pagination]
min_tasks: 1`,
  });
  const { loaded } = await withOwnSetup({
    agents,
    projectDir,
    loaded: await loadExperiment(projectDir, 'mine'),
  });
  expect(loaded.tasks.map(({ name }) => name)).toEqual(['pagination']);
  expect(loaded.setup?.tasksLeftOut).toEqual([{ name: 'invoice', quoted_by: 'CLAUDE.md' }]);
});

test('a claude_md that the set-up would import whole is refused', async () => {
  const { project: projectDir } = makeHomeWithClient({
    'shop/CLAUDE.md': '@notes.md',
    'shop/notes.md': '## Style\n\nBe brief.\n\n## Tools\n\nUse rg.\n',
    'shop/experiments/mine.yaml': `baseline: { name: whole, setup: mine, claude_md: { source: notes.md } }
candidates: [{ name: lean, claude_md: { source: notes.md, drop: ['## Style'] } }]
tasks: [invoice]
min_tasks: 1`,
  });
  const loaded = await loadExperiment(projectDir, 'mine');
  await expect(withOwnSetup({ agents, projectDir, loaded })).rejects.toThrow('a file that CLAUDE.md imports');
});

test('a claude_md that holds a key is refused', async () => {
  const { project: projectDir } = makeHomeWithClient({
    'shop/CLAUDE.md': '@notes.md',
    'shop/notes.md': `Push with ${GITHUB_TOKEN}.`,
  });
  const loaded = await loadExperiment(projectDir, 'style');
  await expect(withOwnSetup({ agents, projectDir, loaded })).rejects.toThrow(
    'CLAUDE.md, or a file that it imports, holds a key',
  );
});

test('to a canary that has yet to end, its applied candidate is no change of set-up', async () => {
  const { project: projectDir } = makeHomeWithClient({
    'shop/.claude/skills/deploy/SKILL.md': described('deploy'),
    'shop/experiments/mine.yaml': `rule: study
baseline: { name: mine, effort: high, setup: mine }
candidates: [{ name: lean, without: { skills: [deploy] } }]
tasks: [invoice]
min_tasks: 1`,
  });
  const loaded = await loadExperiment(projectDir, 'mine');
  const options = await withOwnSetup({
    agents,
    projectDir,
    loaded,
    machine: 'imac',
    rehearsal: false,
    origin: 'command' as const,
  });
  const plan = draftPlan(options);
  prepareResultsFolder(projectDir);
  const run = createRun(plan.run_id, options);
  run.writeJson(setupFile({}), options.loaded.setup!.snapshots.get('claude'));
  writeFiles(projectDir, { '.claude/settings.local.json': '{ "skillOverrides": { "deploy": "off" } }' });

  run.writeJson('pre-artifacts/plan.json', plan);
  expect(await editedSetup(agents, run)).toMatchObject([
    { text: expect.stringContaining('the skill deploy gone') },
  ]);

  const rates = { usual_loss_rate: 0.05, alarming_loss_rate: 0.2, alarm_at: 50, carried: 1 };
  const terms = { study_run_id: 'earlier', candidate: 'lean', tasks_per_check: 4, ...rates };
  run.writeJson('pre-artifacts/plan.json', { ...plan, rule: 'canary', terms });
  expect(await editedSetup(agents, run)).toEqual([]);
});
