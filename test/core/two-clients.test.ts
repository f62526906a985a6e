import { expect, test } from 'vitest';
import { substanceOf } from '../../core/experiment/arm.ts';
import { parseExperiment } from '../../core/experiment/experiment.ts';
import { ladderOfUpgrade, studyOfRung } from '../../core/experiment/ladder.ts';
import { clientVersionOf } from '../../core/experiment/plan.ts';
import { hashValue } from '../../core/hash.ts';
import { seededRandom } from '../../core/random.ts';
import { canary } from '../../core/rules/canary/rule.ts';
import { tallyOf } from '../../core/rules/compare/procedure.ts';
import { compare } from '../../core/rules/compare/rule.ts';
import { differencesOf } from '../../core/rules/compare/rungs.ts';
import { study } from '../../core/rules/study/rule.ts';
import { registerLadder } from '../support/ladders.ts';
import {
  always,
  armAt,
  draftOf,
  finish,
  play,
  registerStudy,
  tasksNamed,
  where,
} from '../support/studies.ts';

const file = (rule: string, client: string) =>
  `rule: ${rule}\nbaseline: { name: now }\ncandidates:\n  - { name: before, client: ${client} }\n`;
const ARMS = {
  baseline: armAt('high', { name: 'before', client: '2.1.288' }),
  candidates: [armAt('high', { name: 'after' })],
} satisfies Parameters<typeof draftOf>[0];

test('only a ladder takes a client, and an arm without one keeps its hash', () => {
  expect(parseExperiment(file('compare', '" Previous"'), 'f').candidates[0].client).toBe('previous');
  expect(() => parseExperiment(file('compare', '../x'), 'f')).toThrow('Write previous');
  expect(() => parseExperiment(file('study', 'previous'), 'f')).toThrow(/line 4.*rule: compare/);
  expect(() => studyOfRung(file('compare', 'previous'), 'f', 'before')).toThrow('one version');
  expect(clientVersionOf(draftOf(ARMS), 'before')).toBe('2.1.358');
  expect(substanceOf(armAt('high'))).toBe(
    hashValue({ model: 'claude-fable-5-1', effort: 'high', claude_md: '', settings: {} }),
  );
});

test('an alarm names the comparison only after an upgrade', () => {
  const cites = finish(study, registerStudy());
  const commandOn = (client_version: string) => {
    const draft = draftOf({ rule: 'canary', client_version });
    const terms = canary.register({ draft, options: {}, files: {}, earlier: cites, pastRuns: () => [] });
    return play(canary, { ...draft, terms }, where('medium', always, { passed: false })).verdict.details[
      'compare_command'
    ];
  };
  expect(commandOn('2.1.359')).toBe('calibrate run study --compare-clients medium');
  expect([commandOn('2.1.358'), commandOn('2.1.99')]).toEqual([undefined, undefined]);
});

test('the comparison gives both clients the whole of the arm, within the cap of its source', () => {
  const source = `rule: study
baseline: { name: high, effort: high, settings: { language: French } }
candidates: [{ name: small, model: haiku, effort: none }]
limits: { max_cost_usd: 7, max_turns: 50 }`;
  const arm = { model: 'haiku', effort: null, settings: { language: 'French' } };
  expect(parseExperiment(ladderOfUpgrade(source, 'f', 'small'), 'g')).toMatchObject({
    baseline: { ...arm, client: 'previous' },
    candidates: [{ ...arm, client: 'present' }],
    limits: { max_cost_usd: 7, max_turns: 50 },
  });
});

test('the verdict gives the differences by version, and offers no study', () => {
  const { verdict } = play(compare, registerLadder({}, ARMS), ({ arm, pair }) =>
    arm === 'after' ? { passed: pair % 2 === 0, cost_estimate_usd: 1 } : { cost_estimate_usd: 3 },
  );
  expect(verdict.reasons[0]).toMatch(
    /^From before \(2.1.288\) to after \(2.1.358\).* -50 points .* -\$2.00 /,
  );
  expect(verdict.details).toMatchObject({ best: null, study_command: null });
});

test('the intervals of equal clients hold no difference at least 90% of the time', () => {
  const random = seededRandom('two clients');
  const plan = { ...registerLadder({}, ARMS), terms: { resamples: 200 } };
  const arm = () => ({
    passed: Number(random.uniform() < 0.6),
    cut: 0,
    priced: 1,
    usd: -Math.log(1 - random.uniform()),
  });
  const differences = Array.from({ length: 200 }, (_, ladder) => {
    const tasks = tasksNamed(20).map(({ name }) => ({ name, trials: 1, arms: [arm(), arm()] }));
    return differencesOf({ ...plan, seed: String(ladder) }, { ...tallyOf(plan, []), tasks })[0];
  });
  for (const key of ['pass_rate', 'cost_usd'] as const) {
    const held = differences.filter((each) => each?.[key] && each[key].low <= 0 && each[key].high >= 0);
    expect(held.length).toBeGreaterThanOrEqual(180);
  }
});

test('the comparison takes an arm without a set-up, and refuses one whose set-up it could not keep', () => {
  const source = `rule: study
baseline: { name: mine, setup: mine, hooks: true, claude_md: { source: CLAUDE.md } }
candidates: [{ name: bare, setup: none }, { name: silent, claude_md: none }]`;
  expect(parseExperiment(ladderOfUpgrade(source, 'f', 'bare', '2.1.200'), 'g').baseline).toMatchObject({
    setup: 'none',
    client: '2.1.200',
  });
  expect(() => ladderOfUpgrade(source, 'f', 'silent')).toThrow('without CLAUDE.md');
});
