import { seededRandom } from '../../random.ts';
import type { StudyPlan } from './terms.ts';

/** The opening visits the suite in freshly shuffled rounds. Each later pair draws a task by itself. */
export function taskOfPair({ tasks, terms }: StudyPlan, pair: number): string {
  const index = pair - 1;
  const task =
    pair <= terms.opening_pairs
      ? seededRandom(terms.seed, 'round', Math.floor(index / tasks.length)).shuffle(tasks)[
          index % tasks.length
        ]
      : tasks[seededRandom(terms.seed, 'task', pair).below(tasks.length)];
  if (!task) throw new RangeError('A study has at least one task.');
  return task.name;
}

/** The second of a pair may read the cache that the first paid for, so the order is drawn too. */
export function baselineGoesFirst({ terms }: StudyPlan, pair: number): boolean {
  return seededRandom(terms.seed, 'order', pair).uniform() < 0.5;
}
