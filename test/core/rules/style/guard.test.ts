import { expect, it } from 'vitest';
import { COUNTERS } from '../../../../core/rules/style/counters.ts';
import { visibleCounters } from '../../../../core/rules/style/guard.ts';

it.each([
  ['Be concise.', ['words']],
  ['Keep replies short, under 100 words.', ['words']],
  ['Keep responses to 2-3 paragraphs.', ['words']],
  ['No fluff.', ['words', 'preamble_words']],
  ['Use short sentences.', ['sentence_length']],
  ['No hedging.', ['hedges']],
  ['Never say “perhaps”.', ['hedges']],
  ["Don't open with 'Great question!'", ['preamble_words']],
  ['Lead with the answer.', ['preamble_words']],
  ['Never end on "Let me know if…"', ['closing_offers']],
  ['Avoid Markdown.', ['headers', 'list_items', 'bold']],
  ['Read the whole file before you edit.', ['files_read', 'edits']],
  ['Use pnpm. The editor is vim. You might need Node 20. See the README.', []],
])('finds that %j names %j', (text, counters) =>
  expect(Object.keys(visibleCounters([text]))).toEqual(counters),
);

it.each(COUNTERS)('knows %s by its own name', (counter) => {
  expect(visibleCounters([`Minimise ${counter}.`])).toHaveProperty(counter);
});

it('reads both arms, and quotes the line', () => {
  expect(visibleCounters(['# Style\n  - No bold.\n', 'Skip the preamble.'])).toEqual({
    bold: 'No bold.',
    preamble_words: 'Skip the preamble.',
  });
});
