// Drives the style rule through simulated runs: `npm run bench:style [RUNS]`.
import * as z from 'zod';
import { printTable } from '../client/terminal/output.ts';
import { fingerprintsOf } from '../features/profiles/profile.ts';
import { rankArms } from '../features/profiles/ranking.ts';
import { numbered, playStyle, stylePlan } from '../test/support/style.ts';
import { simulatedAnswers, type Scenario } from './style-model.ts';

const RUNS = Number(process.argv[2] ?? 1000);
const seeds = (count: number) => Array.from({ length: count }, (_, seed) => seed);
const rate = <Item>(items: Item[], holds: (item: Item) => boolean) =>
  items.filter(holds).length / items.length;
const percent = (share: number) => `${(100 * share).toFixed(1)}%`;

const SCENARIOS: [name: string, prompts: number, Scenario][] = [
  ['A/A', 48, { noise: 0.2 }],
  ['A/A', 48, { noise: 0.35 }],
  ['A/A', 48, { noise: 0.5 }],
  ['A/A, 5% of replies fail', 48, { noise: 0.35, failures: 0.05 }],
  ['A/A', 12, { noise: 0.35 }],
  ['A/A', 6, { noise: 0.35 }],
  ['20% fewer words (the band)', 48, { noise: 0.35, words: 0.8 }],
  ['30% fewer words', 48, { noise: 0.2, words: 0.7 }],
  ['30% fewer words', 48, { noise: 0.35, words: 0.7 }],
  ['30% fewer words', 48, { noise: 0.5, words: 0.7 }],
  ['40% fewer words', 48, { noise: 0.35, words: 0.6 }],
  ['40% fewer words', 12, { noise: 0.35, words: 0.6 }],
  ['75% fewer hedges', 48, { noise: 0.35, hedges: 0.25 }],
];

console.log(`Decisions, over ${RUNS} simulated runs a row`);
printTable(
  ['Truth', 'Prompts', 'Noise', 'CHANGED', 'EQUIVALENT', 'INCONCLUSIVE'],
  SCENARIOS.map(([name, prompts, scenario]) => {
    const plan = stylePlan({ prompts: numbered(prompts) });
    const decisions = seeds(RUNS).map(
      (seed) => playStyle(plan, simulatedAnswers(scenario, seed)).verdict.decision,
    );
    const share = (wanted: string) => rate(decisions, (decision) => decision === wanted);
    if (name.startsWith('A/A') && share('CHANGED') > 0.05) process.exitCode = 1;
    const shares = ['CHANGED', 'EQUIVALENT', 'INCONCLUSIVE'].map((decision) => percent(share(decision)));
    return [name, String(prompts), String(scenario.noise), ...shares];
  }),
);

const DRIFTS: [name: string, Scenario][] = [
  ['It lasts', { noise: 0.35 }],
  ['It lasts, as both arms shrink to a third', { noise: 0.35, taper: 1 / 3 }],
  ['Half is lost by turn 6', { noise: 0.35, fade: 0.5 }],
  ['All is lost by turn 6', { noise: 0.2, fade: 1 }],
  ['All is lost by turn 6', { noise: 0.35, fade: 1 }],
  ['All is lost by turn 6', { noise: 0.5, fade: 1 }],
];
const DriftInWords = z.object({ words: z.object({ reading: z.string() }) });

console.log(`\nDrift in words, in the built-in experiment, when the candidate starts with half the words`);
const builtIn = stylePlan();
printTable(
  ['The effect', 'Noise', 'fades', 'grows', 'steady'],
  DRIFTS.map(([name, scenario]) => {
    const readings = seeds(RUNS).map((seed) => {
      const { verdict } = playStyle(builtIn, simulatedAnswers({ ...scenario, words: 0.5 }, seed));
      return DriftInWords.parse(verdict.details['drift']).words.reading;
    });
    const share = (wanted: string) => percent(rate(readings, (reading) => reading === wanted));
    return [name, String(scenario.noise), ...['fades', 'grows', 'steady'].map(share)];
  }),
);

const RANKINGS = Math.ceil(RUNS / 10);
console.log(`\nProfiles, over ${RANKINGS} rankings of three arms on 48 prompts (noise 0.35)`);
const prompts = stylePlan({ prompts: numbered(48) });
const rankings = seeds(RANKINGS).map((seed) => {
  const arm = (run_id: string, words: number) =>
    fingerprintsOf(
      playStyle({ ...prompts, run_id }, simulatedAnswers({ noise: 0.35, words }, seed, run_id)),
    )[1]!;
  return rankArms(arm('target', 1), [arm('twin', 1), arm('30% fewer words', 0.7), arm('50% fewer', 0.5)])
    .ranked;
});
const twins = rankings.flat().filter(({ run_id }) => run_id === 'twin');
console.log(`An arm like the target is ranked first: ${percent(rate(twins, ({ rank }) => rank === 1))}`);
console.log(
  `Its interval holds the true distance, 0: ${percent(rate(twins, (arm) => arm.interval_90[0] === 0))}`,
);
