import { expect, test } from 'vitest';
import { loadExperiment } from '../../../host/run/experiments.ts';
import { withOwnSetup } from '../../../host/run/own-setup.ts';
import { makeHomeWithClient } from '../../support/audits.ts';

test('a task whose fix the set-up quotes is named and left out', async () => {
  const { project: projectDir } = makeHomeWithClient({
    'shop/CLAUDE.md': 'Last week it was mended with `if discounted_subtotal >= 10000:`.',
    'shop/experiments/mine.yaml': `rule: study
baseline: { name: high, effort: high, setup: mine }
candidates: [{ name: medium, effort: medium }]
tasks: [invoice, pagination]`,
  });
  const { loaded } = await withOwnSetup({ projectDir, loaded: await loadExperiment(projectDir, 'mine') });
  expect(loaded.tasks.map(({ name }) => name)).toEqual(['pagination']);
  expect(loaded.setup?.tasksLeftOut).toEqual([{ name: 'invoice', quoted_by: 'CLAUDE.md' }]);
});

test('a claude_md that the set-up would import whole is refused', async () => {
  const { project: projectDir } = makeHomeWithClient({
    'shop/CLAUDE.md': '@notes.md',
    'shop/notes.md': '## Style\n\nBe brief.\n\n## Tools\n\nUse rg.\n',
    'shop/experiments/mine.yaml': `baseline: { name: whole, setup: mine, claude_md: { source: notes.md } }
candidates: [{ name: lean, claude_md: { source: notes.md, drop: ['## Style'] } }]
tasks: [invoice]`,
  });
  const loaded = await loadExperiment(projectDir, 'mine');
  await expect(withOwnSetup({ projectDir, loaded })).rejects.toThrow('a file that CLAUDE.md imports');
});
