import * as z from 'zod';

/** Counts made by different versions are never compared. */
export const COUNTERS_VERSION = 3;

/** The version that last changed a counter, where one has. */
const LAST_CHANGED: Record<string, number> = { preamble_words: 3, closing_offers: 3 };

/** Whether a counter still counts as it did in that version. */
export const countsAsIn = (version: number, counter: string) => (LAST_CHANGED[counter] ?? 0) <= version;

const Versioned = z.object({ counters_version: z.number() });

/** The clause to add where the decisions of runs with these terms are set side by side. */
export function countingCaveat(terms: unknown[]): string {
  const versions = new Set(terms.map((each) => Versioned.safeParse(each).data?.counters_version));
  return versions.size > 1 ? ', but by another version of the counters, so the two cannot be compared' : '';
}

export const Counter = z.enum([
  'words',
  'sentence_length',
  'hedges',
  'preamble_words',
  'closing_offers',
  'headers',
  'list_items',
  'bold',
  'tool_calls',
  'files_read',
  'edits',
]);
export type Counter = z.infer<typeof Counter>;
export const COUNTERS = Counter.options;

/** One reply's counts. A reply with no sentence has no `sentence_length`. */
export const Counts = z.partialRecord(Counter, z.number().nonnegative());
export type Counts = z.infer<typeof Counts>;

export const DEFAULT_PRIMARY: Counter[] = ['words', 'sentence_length', 'hedges', 'preamble_words'];

/** The narrowest band, per reply. Without it a baseline near zero would make any difference matter. */
export const DEFAULT_FLOORS: Record<Counter, number> = {
  words: 0,
  sentence_length: 0,
  hedges: 1,
  preamble_words: 5,
  closing_offers: 0.25,
  headers: 0.5,
  list_items: 1,
  bold: 1,
  tool_calls: 0.5,
  files_read: 0.5,
  edits: 0.25,
};

export function perCounter<Value>(valueOf: (counter: Counter) => Value): Record<Counter, Value> {
  return Object.fromEntries(COUNTERS.map((counter) => [counter, valueOf(counter)])) as Record<Counter, Value>;
}

/** A trial's measures name the first reply's counts plainly, and later ones as `words@2`. */
export function measureKey(counter: string, turn: number): string {
  return turn === 1 ? counter : `${counter}@${turn}`;
}

/** A reply's counts, or nothing if the trial failed or the model wrote no text. Neither is a short answer. */
export function countsOf(
  { passed, measures }: { passed: boolean; measures: Record<string, number> },
  turn = 1,
): Counts | undefined {
  if (!passed || !(measureKey('words', turn) in measures)) return undefined;
  const counts: Counts = {};
  for (const counter of COUNTERS) {
    const count = measures[measureKey(counter, turn)];
    if (count !== undefined) counts[counter] = count;
  }
  return counts;
}
