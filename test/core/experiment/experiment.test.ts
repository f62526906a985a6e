import { expect, test } from 'vitest';
import { parseExperiment } from '../../../core/experiment/experiment.ts';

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

test('format 2 changes the defaults of a study, and nothing of a format 1 file or another rule', () => {
  const study = CLEAN.replace('rule: quick', 'rule: study');
  const moved = (text: string) => parse(text.replace('format: 1', 'format: 2'));
  const shared = { cost_measure: 'dollars', pass_margin: 0.15, min_saving: 0 };
  expect(parse(study).options).toEqual({ ...shared, turn_margin: 1 });
  expect(moved(study).options).toEqual({ ...shared, format: 2 });
  expect([parse(study), moved(study)].map(({ limits }) => limits.max_pairs)).toEqual([120, 200]);
  expect(moved(`${study}turn_margin: 2`.replace('max_turns', 'max_pairs'))).toMatchObject({
    options: { turn_margin: 2 },
    limits: { max_pairs: 12 },
  });
  expect(moved(CLEAN)).toEqual(parse(CLEAN));
});
