// Drives the product's own study rule through seeded, simulated studies. Exits 1 if a target is missed.
import { printTable } from '../client/terminal/output.ts';
import { study } from '../core/rules/study/rule.ts';
import { simulate, TASK_COUNT, type Scenario } from '../test/support/simulation.ts';
import { play, registerStudy, tasksNamed } from '../test/support/studies.ts';

const STUDIES = 5000;

interface Figures {
  switched: number;
  futile: number;
  runs: number;
}
type Target = [text: string, isMet: (figures: Figures) => boolean];

const RARELY: Target = ['switches at most 5%', ({ switched }) => switched <= 0.05];
const POWERFUL: Target = [
  'switches 97% within 96 runs',
  ({ switched, runs }) => switched >= 0.97 && runs <= 96,
];
const SOON_REFUSED: Target = [
  'refused within 28 runs',
  ({ switched, runs }) => switched <= 0.05 && runs <= 28,
];

/** On a boundary one claim is just false, and the others are all but certain. */
const CERTAIN = { extraTurns: -3, costRatio: 0.3 };

const SCENARIOS: [string, Scenario, Target?][] = [
  ['boundary: passes 1.00/0.85', { ...CERTAIN, rates: [1, 0.85] }, RARELY],
  ['boundary: passes 0.95/0.80', { ...CERTAIN, rates: [0.95, 0.8] }, RARELY],
  ['boundary: passes 0.70/0.55', { ...CERTAIN, rates: [0.7, 0.55] }, RARELY],
  ['boundary: one more call', { ...CERTAIN, rates: [1, 1], extraTurns: 1 }, RARELY],
  ['boundary: one more call, sd 2', { ...CERTAIN, rates: [1, 1], extraTurns: 1, turnSd: 2 }, RARELY],
  ['boundary: equal cost', { ...CERTAIN, rates: [1, 1], costRatio: 1 }, RARELY],
  ['0.98/0.98', { rates: [0.98, 0.98] }],
  ['0.95/0.95', { rates: [0.95, 0.95] }, POWERFUL],
  ['0.95/0.95, sd 2', { rates: [0.95, 0.95], turnSd: 2 }],
  ['0.80/0.80', { rates: [0.8, 0.8] }],
  ['0.95/0.85', { rates: [0.95, 0.85] }],
  ['0.95/0.75', { rates: [0.95, 0.75] }, RARELY],
  ['0.90/0.60', { rates: [0.9, 0.6] }, SOON_REFUSED],
];

function measure(name: string, scenario: Scenario): Figures {
  const world = simulate(scenario, name);
  const figures = { switched: 0, futile: 0, runs: 0 };
  for (let index = 0; index < STUDIES; index++) {
    const plan = registerStudy({ seed: `${name} ${index}`, tasks: tasksNamed(TASK_COUNT) });
    const { verdict, trials } = play(study, plan, world);
    figures.switched += Number(verdict.approved !== null) / STUDIES;
    figures.futile += Number(verdict.details['outcome'] === 'futile') / STUDIES;
    figures.runs += trials.length / STUDIES;
  }
  return figures;
}

const percent = (share: number) => `${(100 * share).toFixed(1)}%`;

printTable(
  [`${STUDIES} studies each`, 'Switch', 'Futile', 'Mean runs', 'Target'],
  SCENARIOS.map(([name, scenario, [target, isMet] = ['', () => true]]) => {
    const figures = measure(name, scenario);
    if (!isMet(figures)) process.exitCode = 1;
    const standing = target && `${target}: ${isMet(figures) ? 'met' : 'MISSED'}`;
    return [name, percent(figures.switched), percent(figures.futile), figures.runs.toFixed(1), standing];
  }),
);
