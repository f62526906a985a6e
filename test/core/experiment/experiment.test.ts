import { expect, test } from 'vitest';
import { hashExperiment, parseExperiment } from '../../../core/experiment/experiment.ts';

const CLEAN = `format: 1
rule: quick
baseline: { name: high, effort: high, claude_md: { source: CLAUDE.md } }
candidates:
  - { name: medium, effort: medium }
tasks: [invoice]
limits: { max_turns: 12 }
`;
const parse = (text: string) => parseExperiment(text, 'mine.yaml');

test('a candidate inherits what it leaves out, and `none` takes it away', () => {
  const { candidates, limits } = parse(
    CLEAN.replace('tasks:', '  - { name: bare, claude_md: none }\ntasks:'),
  );
  expect(candidates).toMatchObject([
    { model: 'claude-fable-5-1', effort: 'medium', claude_md: { source: 'CLAUDE.md' } },
    { effort: 'high', claude_md: null },
  ]);
  expect(limits).toMatchObject({
    max_turns: 12,
    timeout_seconds: 420,
    max_trial_cost_usd: 5,
    max_cost_usd: 100,
    reserve_percent: 80,
  });
});

test('letter case, stray spaces, quoted numbers and a lone item read as the clean file', () => {
  const untidy = CLEAN.replace('rule: quick', 'Rule:  Quick ')
    .replace('effort: medium', 'Effort: " MEDIUM"')
    .replace('max_turns: 12', 'Max Turns: "12"');
  expect(parse(untidy.replace('[invoice]', 'invoice'))).toEqual(parse(CLEAN));
});

const bomb = Array.from({ length: 12 }, (_, n) => `a${n + 1}: &a${n + 1} [${`*a${n}, `.repeat(9)}]`).join(
  '\n',
);

test.each([
  [
    CLEAN.replace('effort: medium', 'efort: medium'),
    'mine.yaml, line 5: unknown key "efort". The nearest known key is "effort".',
  ],
  [CLEAN.replace('effort: medium', 'effort: mild'), 'line 5: "candidates.0.effort" is "mild"'],
  [CLEAN.replace('name: medium', 'name: HIGH'), "already another arm's"],
  [CLEAN.replace('name: medium', 'name: "<script>"'), 'letters, digits'],
  [CLEAN.replace('format: 1', 'format: 3'), 'has format 3'],
  [`${CLEAN}Tasks: [other]\n`, 'line'],
  ['', 'no keys'],
  [`a0: &a0 [x]\n${bomb}`, 'limit of 100'],
])('a faulty experiment is refused with its cause (%#)', (text, words) => {
  expect(() => parse(text)).toThrow(words);
});

test('only a quick run has the small limits by default, whatever the format says', () => {
  const bare = (rule: string, more = '') =>
    parse(`${more}rule: ${rule}\nbaseline: { name: a }\ncandidates: [{ name: b }]\n`);
  for (const format of ['format: 1\n', 'format: 2\n']) expect(bare('study', format)).toEqual(bare('study'));
  expect(bare('study').options).toEqual({ cost_measure: 'dollars', pass_margin: 0.15, min_saving: 0 });
  expect(bare('study').limits).toMatchObject({
    timeout_seconds: 3600,
    max_trial_cost_usd: 40,
    max_pairs: 200,
  });
  expect(['quick', 'study', 'compare', 'style'].map((rule) => bare(rule).limits.max_turns)).toEqual([
    8, 250, 250, 250,
  ]);
});

test('min_tasks is outside the hash, and the limits are inside it', () => {
  const hashOf = (text: string) => hashExperiment(parse(text), [], {});
  expect(hashOf(`${CLEAN}min_tasks: 3`)).toBe(hashOf(CLEAN));
  expect(hashOf(CLEAN.replace('max_turns', 'max_pairs'))).not.toBe(hashOf(CLEAN));
});

test('naming the default agent changes no hash, and naming another does', () => {
  const hashWith = (keys: string) =>
    hashExperiment(
      parse(`model: opus\nbaseline: { name: a, ${keys} }\ncandidates: [{ name: b, effort: low }]`),
      [],
      {},
    );
  expect(hashWith('agent: claude')).toBe(hashWith(''));
  expect(hashWith('agent: codex')).not.toBe(hashWith(''));
});

test('an arm on another agent inherits the effort and the set-up, and nothing that it has no use for', () => {
  const { candidates } = parse(`rule: compare
baseline: { name: a, effort: high, setup: mine, hooks: true, client: previous, claude_md: { source: CLAUDE.md } }
candidates: [{ name: b, agent: Codex, model: gpt-6.2-sol }]`);
  expect(candidates).toEqual([
    {
      name: 'b',
      agent: 'codex',
      model: 'gpt-6.2-sol',
      effort: 'high',
      setup: 'mine',
      claude_md: null,
      settings: null,
    },
  ]);
});

test.each([
  ['study', 'agent: codex, model: gpt-6.2-sol', /line 3.*Only a ladder may mix agents/],
  ['compare', 'agent: codex', /cannot inherit the model/],
  [
    'compare',
    'agent: codex, model: x, claude_md: none, hooks: true',
    /"claude_md" means nothing to Codex[^]*"hooks" means/,
  ],
  ['compare', 'agent: gemini', /Write claude or codex/],
])('a %s refuses a candidate with %s', (rule, keys, message) => {
  expect(() => parse(`rule: ${rule}\nbaseline: { name: a }\ncandidates: [{ name: b, ${keys} }]`)).toThrow(
    message,
  );
});
