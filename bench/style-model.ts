// An invented model of replies. Its figures describe the statistics, not any real model.
import { seededRandom, type Random } from '../core/random.ts';
import type { Answer } from '../test/support/style.ts';

export interface Scenario {
  /** The standard deviation of log words between two replies to one prompt, for each reply. */
  noise: number;
  /** The candidate's words, as a share of the baseline's. */
  words?: number;
  /** The candidate's hedges a word, as a share of the baseline's. */
  hedges?: number;
  /** The share of its effect on words that the candidate has lost by turn 6. */
  fade?: number;
  /** Both arms' words at turn 6, as a share of those at turn 1. */
  taper?: number;
  failures?: number;
}

const normal = (random: Random) =>
  Math.sqrt(-2 * Math.log(1 - random.uniform())) * Math.cos(2 * Math.PI * random.uniform());

function poisson(random: Random, mean: number): number {
  let count = 0;
  for (let time = -Math.log(random.uniform()); time < mean; time -= Math.log(random.uniform())) count++;
  return count;
}

/** Arms answer alike unless the scenario says otherwise. Runs with one `suite` key share their prompts. */
export function simulatedAnswers(scenario: Scenario, suite: number, run = 'run'): Answer {
  const { noise, words = 1, hedges = 1, fade = 0, taper = 1, failures = 0 } = scenario;
  const random = seededRandom('replies', suite, run);
  return ({ kind, index, mine, turn }) => {
    if (random.uniform() < failures) return 'failed';
    const prompt = seededRandom('prompt', suite, kind, index, turn);
    const effect = mine ? words + ((1 - words) * fade * (turn - 1)) / 5 : 1;
    const length = Math.round(
      150 * taper ** ((turn - 1) / 5) * effect * Math.exp(0.6 * normal(prompt) + noise * normal(random)),
    );
    return {
      words: length,
      sentence_length: 16 * Math.exp(0.12 * normal(prompt) + 0.15 * normal(random)),
      hedges: poisson(random, (length / 100) * (mine ? hedges : 1)),
      preamble_words: random.uniform() < 0.4 ? 4 + poisson(random, 6) : 0,
    };
  };
}
