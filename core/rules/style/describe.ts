import type { Block } from '../../report/document.ts';
import { plural } from '../../text.ts';
import { COUNTERS } from './counters.ts';
import { inWords, percent } from './figures.ts';
import type { StylePlan } from './terms.ts';

export function describe({ terms, tasks }: StylePlan): Block[] {
  const graded = tasks.filter((task) => task.graded).length;
  return [
    {
      list: [
        `Both arms get ${plural(terms.prompts.length, 'prompt')}, ${plural(terms.sequences.length, 'sequence')} and ${plural(graded, 'task')}, once each. The order of prompts, and of arms within a pair, is drawn from the seed.`,
        `Only the primary counters decide: ${inWords(terms.primary)}. The other counters, drift and the pass rate are shown beside them.`,
        `A counter's band is the larger of ${percent(terms.band_share)} of the baseline's mean and its floor.`,
        `A counter is changed if a paired t test is significant at ${percent(terms.alpha)} after Holm's correction and the mean difference is outside the band. It is equivalent if its ${percent(1 - 2 * terms.alpha)} interval is inside the band, and otherwise inconclusive.`,
        `A prompt with a failed or empty reply is left out. With more than ${percent(terms.most_missing_share)} left out a counter cannot be equivalent, and with fewer than ${terms.fewest_prompts} prompts remaining it is inconclusive. Once half are left out, the run ends without valid evidence.`,
        'The prompts come first. A run that is cut short after them is decided all the same.',
        'The decision is CHANGED if any primary counter is, EQUIVALENT if all are, and otherwise INCONCLUSIVE.',
      ],
    },
    {
      table: {
        header: ['Counter', 'Role', 'Floor', 'Named by a CLAUDE.md'],
        rows: COUNTERS.map((counter) => [
          { code: counter },
          terms.primary.includes(counter) ? 'primary' : 'exploratory',
          String(terms.floors[counter]),
          counter in terms.visible ? 'visible' : 'held out',
        ]),
      },
    },
    { heading: 'Prompts', level: 3 },
    { list: terms.prompts.map(({ text }) => text) },
    ...terms.sequences.flatMap((messages, index): Block[] => [
      { heading: `Sequence ${index + 1}`, level: 3 },
      { list: messages },
    ]),
  ];
}
