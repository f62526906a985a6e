import { expect, it } from 'vitest';
import { pairsOf } from '../../../../core/rules/study/pairs.ts';
import { study } from '../../../../core/rules/study/rule.ts';
import { savingOf } from '../../../../core/rules/study/saving.ts';
import { observationsOf, replay } from '../../../../core/rules/study/sequence.ts';
import { simulate } from '../../../support/simulation.ts';
import { play, registerStudy, type World } from '../../../support/studies.ts';

function savingIn(world: World | undefined, seed = 'seed', count = Infinity) {
  const plan = registerStudy({ seed });
  const observations = observationsOf(plan.terms, play(study, plan, world).trials);
  const pairs = pairsOf(plan, observations, replay(plan.terms, 'high', observations).current);
  return savingOf(pairs.slice(0, count), plan.terms);
}

it('covers the true saving in at least 90% of studies, though they stop early', () => {
  const world = simulate({ rates: [0.95, 0.95] }, 'coverage');
  const savings = Array.from({ length: 200 }, (_, seed) => savingIn(world, String(seed)));
  const covered = savings.filter((saving) => (saving?.low ?? 1) <= 0.3 && 0.3 <= (saving?.high ?? 0));
  expect(covered.length).toBeGreaterThanOrEqual(180);
});

it('gives no bounds from a few pairs, and nothing from none', () => {
  expect(savingIn(undefined, 'seed', 3)).toEqual({ typical: expect.closeTo(0.3), low: null, high: null });
  expect(savingIn(undefined, 'seed', 0)).toBeUndefined();
});
