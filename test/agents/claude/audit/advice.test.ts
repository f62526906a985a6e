import { join } from 'node:path';
import { expect, test } from 'vitest';
import { experimentSteps } from '../../../../agents/claude/audit/advice/experiments.ts';
import { auditWithAdvice } from '../../../../agents/claude/audit/measure.ts';
import { machineReport } from '../../../../agents/claude/audit/report/machine.ts';
import { planSkillTrims } from '../../../../agents/claude/audit/trim-skills.ts';
import { loadClaudeMd } from '../../../../agents/claude/claude-md/load.ts';
import type { Results } from '../../../../core/evidence/results.ts';
import { parseExperiment } from '../../../../core/experiment/experiment.ts';
import { renderMarkdown } from '../../../../core/report/markdown.ts';
import { study } from '../../../../core/rules/study/rule.ts';
import { loadExperiment } from '../../../../host/run/experiments.ts';
import { writeJson } from '../../../../host/system/files.ts';
import { ALL_TIME, commandHook, makeHome, makeHomeWithClient, stopHooks } from '../../../support/audits.ts';
import { writeFiles } from '../../../support/folders.ts';
import { GITHUB_TOKEN } from '../../../support/own-setup.ts';
import { always, finish, registerStudy, where, type World } from '../../../support/studies.ts';
import { feedback, jsonl, reply, user } from '../../../support/transcripts.ts';

const TWO_WEEKS = {
  '.claude/projects/p/one.jsonl': jsonl(
    user('10:00'),
    reply('10:01', 'a', { output: 998_890 }),
    feedback('10:02', '[true]: no'),
    reply('10:03', 'b', { effort: 'low' }),
    reply('2026-12-14T10:00:00Z', 'c', { output: 998_890 }),
  ),
};

test('costs come largest first, and each suggested experiment loads as printed', async () => {
  const { project } = makeHomeWithClient({
    ...TWO_WEEKS,
    '.claude/CLAUDE.md': `# Me\n\n## Tools\n\nUse rg.\n\n## Style: "terse", #1\n\n${'Be brief. '.repeat(100)}`,
    '.claude/skills/long/SKILL.md': `---\ndescription: ${'Words. '.repeat(100)}\n---\n`,
    '.claude/settings.json': stopHooks(commandHook('true'), { type: 'prompt', prompt: 'Done?' }),
  });
  const { advice, list_price } = await auditWithAdvice(project, ALL_TIME);
  // Per million: $10 for input, $12.50 for cache writes, $0.25 for cache reads and $50 for output.
  expect(list_price?.usd).toBeCloseTo((30 * 10 + 300 * 12.5 + 3000 * 0.25 + 1_997_785 * 50) / 1e6, 5);
  expect(advice.map(({ kind }) => kind)).toEqual([
    'effort',
    'stop_hooks',
    'instructions',
    'skills',
    'unused_parts',
    'model_hooks',
  ]);

  const files = advice.flatMap(({ steps }) => steps).filter(({ file }) => file?.startsWith('experiments/'));
  writeFiles(project, Object.fromEntries(files.map(({ file, text }) => [file, text])));
  const effort = await loadExperiment(project, 'high-or-medium');
  expect(effort.experiment).toMatchObject({
    rule: 'compare',
    baseline: { effort: 'high' },
    candidates: [{ effort: 'medium' }],
  });
  expect(effort.tasks.length).toBeGreaterThanOrEqual(12);

  expect((await loadExperiment(project, 'lean-setup')).experiment.candidates).toMatchObject([
    { setup: 'mine', without: { skills: ['long'] } },
  ]);

  const { candidates } = (await loadExperiment(project, 'lean-instructions')).experiment;
  expect(candidates[0].claude_md && loadClaudeMd(candidates[0].claude_md, project)).toBe(
    '# Me\n\n## Tools\n\nUse rg.\n',
  );
});

test.each([
  [19, 'compare'],
  [20, 'study'],
])('with %i tasks of its own, a project is given the rule %s', (ownTasks, rule) => {
  const arms = { baseline: { name: 'high', effort: 'high' }, candidates: [{ name: 'low', effort: 'low' }] };
  const [file] = experimentSteps('x', arms, { ownTasks, suite: ['invoice'], studies: [], launcher: '' });
  expect(parseExperiment(file?.text ?? '', 'x.yaml')).toMatchObject({ rule, tasks: ['tasks/*'] });
});

test('a key in a hook or a skill is in no report, entry or patch', async () => {
  const { project } = makeHomeWithClient({
    '.claude/settings.json': stopHooks(commandHook(`notify --token ${GITHUB_TOKEN}`), commandHook('true')),
    '.claude/skills/long/SKILL.md': `---\ndescription: ${'Words. '.repeat(100)}\n---\nUse ${GITHUB_TOKEN}\n`,
  });
  const audit = await auditWithAdvice(project, ALL_TIME);
  expect(JSON.stringify([audit, await planSkillTrims(project)])).not.toContain(GITHUB_TOKEN);
  expect(audit.hook_census.map(({ action }) => action)).toEqual([
    'notify --token (a key is left out here)',
    'true',
  ]);
  expect(JSON.stringify(audit.advice).match(/--gate \w+/g)).toEqual(['--gate true']);
});

function storeStudy(project: string, world: World, changes: Partial<Results> = {}): void {
  const results = { ...finish(study, registerStudy(), world), ...changes };
  const { run_id, machine, rehearsal, finished_at: at, verdict } = results;
  const named = { format: 1, run_id, machine, rehearsal, experiment: 'study' };
  const folder = join(project, 'results', run_id);
  writeJson(join(folder, 'results.json'), results);
  writeJson(join(folder, 'run.json'), {
    ...named,
    project: 'shop',
    experiment_hash: '0'.repeat(64),
    rule: 'study',
    origin: 'command',
    cites: null,
    created_at: at,
    asked_at: at,
    credits_enabled: false,
    reserve_percent: null,
  });
  const summary = { ...verdict, ...named, client_version: '2.1.358', cost_estimate_usd: 0 };
  writeJson(join(folder, 'status.json'), { format: 1, state: 'finished', at, summary });
}

const leaner = where('medium', always, { total_tokens: 800 });

test('a standing study’s saving is projected onto a week at its baseline', async () => {
  const { project } = makeHome(TWO_WEEKS);
  storeStudy(project, leaner);
  const audit = await auditWithAdvice(project, ALL_TIME);
  expect(audit.projections).toMatchObject([
    {
      days: 14,
      weekly_tokens: 1_000_000,
      token_saving: { typical: expect.closeTo(0.2, 4) },
      cost_saving: { typical: expect.closeTo(0.3, 4) },
    },
  ]);
  expect(renderMarkdown(machineReport(audit))).toMatch(
    /A projection, not a measurement.*save about 200,000 tokens a week/,
  );
  expect(audit.advice[0]?.steps).toMatchObject([{ text: 'calibrate apply study' }]);
});

test.each<[string, World, Partial<Results>]>([
  ['a rehearsal', leaner, { rehearsal: true }],
  ['a study that kept the baseline', where('medium', always, { passed: false }), {}],
])('%s projects nothing', async (_case, world, changes) => {
  const { project } = makeHome(TWO_WEEKS);
  storeStudy(project, world, changes);
  const { projections, advice, problems } = await auditWithAdvice(project, ALL_TIME);
  expect([projections, problems]).toEqual([[], [expect.stringContaining('context is not counted')]]);
  expect(JSON.stringify(advice)).not.toContain('calibrate apply');
});

test('the stop-gate entry leaves out managed hooks and background work', async () => {
  const { project } = makeHome({
    '.claude/settings.json': stopHooks(commandHook('true && false >&2'), commandHook('sleep 5 &')),
    'managed/managed-settings.json': stopHooks(commandHook('false')),
  });
  const { advice } = await auditWithAdvice(project, ALL_TIME);
  expect(advice.flatMap(({ steps }) => steps.map(({ text }) => text.match(/--gate[^"]*/)?.[0]))).toEqual([
    "--gate 'true && false >&2'",
  ]);
});

test('an estimate above the measured total is given no share of it', async () => {
  const { project } = makeHomeWithClient({
    '.claude/CLAUDE.md': 'x'.repeat(8000),
    '.claude/projects/p/one.jsonl': jsonl(reply('10:01', 'a')),
  });
  const report = renderMarkdown(machineReport(await auditWithAdvice(project, ALL_TIME)));
  expect(report).toMatch(/\*\*An estimated 2,0\d\d tokens, or about \$/);
  expect(report).toContain('**1,115 tokens, 100% of all, or about $0.0019 at list prices.**');
});

test('the advice is for the dearest setting that has a lower effort, and not for the one with most tokens', async () => {
  const { project } = makeHomeWithClient({
    '.claude/projects/p/one.jsonl': jsonl(
      reply('10:01', 'a', { output: 3_000_000, effort: 'low' }),
      reply('10:02', 'b', { output: 2_000_000, model: 'claude-haiku-4-5' }),
      reply('10:03', 'c', { output: 1_000_000 }),
    ),
  });
  const { advice } = await auditWithAdvice(project, ALL_TIME);
  expect(advice[0]?.title).toBe('claude-fable-5-1 at high effort');
});
