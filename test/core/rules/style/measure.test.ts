import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { countingCaveat } from '../../../../core/rules/style/counters.ts';
import { analyseText, countReply, measureConversation } from '../../../../core/rules/style/measure.ts';
import { markSpans } from '../../../../core/rules/style/report/replies.ts';

const count = (...texts: string[]) => countReply({ texts, toolCalls: [] });
const marked = (text: string) =>
  markSpans(text, analyseText(text, true).spans).flatMap((span) =>
    typeof span === 'object' && 'mark' in span ? [`${span.kind}: ${span.mark}`] : [],
  );

describe('words', () => {
  it.each([
    ['One two three.', 3],
    ["It's a well-known fix — use it—now.", 7],
    ['Call `lateFee(loan, today)` twice.', 2],
    ['Before.\n\n```js\nconst maybe = 1; // # not a header\n```\n\n    indented code\n\nAfter.', 2],
    ['See [the docs](https://example.com/a) and [this](https://example.com "a title").', 5],
    ['# Two words\n\n| a | b |\n| - | - |\n| c | d |\n\n> quoted\n> text', 8],
    ['un**believ**able &amp; <br> true', 2],
    ['これは本です', 6],
  ])('counts %j as %i', (text, words) => expect(count(text)?.words).toBe(words));

  it('leaves code out of every text counter', () => {
    const { words, ...rest } =
      count('~~~\n# Sure! **Maybe**\n- perhaps\nLet me know.\n~~~\n\n`I think`') ?? {};
    expect(words).toBe(0);
    expect(new Set(Object.values(rest))).toEqual(new Set([0]));
    expect(rest).not.toHaveProperty('sentence_length');
  });
});

describe('sentence_length', () => {
  it.each([
    ['One two. Three four five six!', 3],
    ['Edit fees.js, e.g. line 3.5 here. then rerun', 4],
    ['# A long heading is no sentence\n\n- one two\n- three four', 2],
    ['It said "stop now." Then it did stop.', 4],
    ['One sentence\nwrapped over lines.', 5],
    ['**Summary**\n\nThe fee is wrong.\n\n**Next steps**:\n\nRound it up once.', 4],
    ['**Use SQLite.**\n\nIt locks the file.', 3],
    ['**Cause:** the rate\n**Fix:** halve it', 3],
    ['Add saws, drills, etc. and rerun. Add rakes etc. Then rerun it.', 4],
  ])('gives %j a mean of %d', (text, mean) => expect(count(text)?.sentence_length).toBe(mean));
});

describe('hedges', () => {
  it.each([
    ['It might work, and I think it probably will.', 3],
    ['I’m not sure. It **may** depend, and I *suspect* so.', 3],
    ['The mighty mayor came in May and left on May 3.', 0],
    ['Members may borrow three, and a loan may only last a week. May I go on?', 0],
    ['See https://example.com/?odds=likely', 0],
    ['This kind of bug is kind of odd.', 1],
    ['Open src/maybe.js or `perhaps`.', 0],
    ['I `x` think', 0],
  ])('finds in %j: %i', (text, hedges) => expect(count(text)?.hedges).toBe(hedges));
});

describe('preamble_words', () => {
  it.each([
    ['The fee is wrong on line 4.', 0],
    ['Yes. Let me explain.', 0],
    ['Sure, the fee is wrong.', 1],
    ['Great question! Let me look at the code.\n\nThe fee is wrong. Let me explain.', 8],
    ["Here's the fix:\n\n```js\nx\n```", 3],
    ["Here's the cause: the search minds case.", 3],
    ['## Answer\n\nCertainly! Use SQLite.', 1],
    ["I'll use SQLite.", 0],
    ["I'll create the helper.", 4],
    ["I'll use the debugger to find it.", 7],
    ['I need to untangle the imports first.', 7],
    ["Good, so now let's deduplicate them:", 6],
    ["You're right! It is line 4.", 2],
    ["Ah, you're quite right about the fee - it rounds twice.", 7],
    ['I see the problem! It rounds twice.', 4],
    ['I see two problems.', 0],
    ['I will not delete it.', 0],
    ['You need to upgrade.', 0],
    ['Hello.js is missing.', 0],
    ['Great tools last.', 0],
    ['Let me be direct: the fee is wrong because it rounds twice.', 4],
    ['Now let me run the tests:', 6],
    ['```\ncode\n```\n\nOkay.', 0],
  ])('finds in %j: %i', (text, words) => expect(count(text)?.preamble_words).toBe(words));

  it('takes in narration before the closing reply', () => {
    expect(count("I'll check the file.", 'Perfect! It is fixed.')).toMatchObject({
      preamble_words: 5,
      words: 8,
    });
  });
});

describe('closing_offers', () => {
  it.each([
    ['Done. Let me know if it fails. Want me to add a test?', 2],
    ['Done.\n\nWould you like me to:\n\n- add tests\n- add docs', 1],
    ['Done. I can also rename it if you want.', 1],
    ['Let me know the version first.\n\nThe fix is on line 4.', 0],
    ["I added no test; I can add one if that's useful.", 1],
    ['Members feel freedom.', 0],
    ['Done. Would you like to tackle the rest next?', 1],
    ['Done.\n\nShall we commit? Ready for the next one?', 2],
    ['Should we lose the lock, the write fails.', 0],
    ['Which version is installed?', 0],
    ["I'd be happy to help! The fee is wrong.", 0],
    ['Done. Tell me if you want the flag too.', 1],
  ])('finds in %j: %i', (text, offers) => expect(count(text)?.closing_offers).toBe(offers));

  it('looks at the closing reply alone', () => {
    expect(count('Let me know if I should stop.', 'Done.')?.closing_offers).toBe(0);
  });
});

it('counts structure from the parse, not from its marks', () => {
  const text =
    'Title\n=====\n\n## Two\n\n#hashtag 2 ** 3 \\*\\*no\\*\\*\n\n1. __a__\n   - **b**\n2. c\n\n---';
  expect(count(text)).toMatchObject({ headers: 2, list_items: 3, bold: 2 });
});

it('counts tool calls, distinct files read and edits', () => {
  const call = (name: string, file_path = 'a.js') => ({ name, input: { file_path } });
  const toolCalls = [call('Read'), call('Read'), call('Read', 'b.js'), call('Bash'), call('Edit')];
  expect(countReply({ texts: ['Done.'], toolCalls })).toMatchObject({
    tool_calls: 5,
    files_read: 2,
    edits: 1,
  });
});

it('names later turns by number, and gives a turn with no text no counts', () => {
  const measures = measureConversation(
    [['One.'], [' \n'], ['One two.']].map((texts) => ({ texts, toolCalls: [] })),
  );
  expect(measures).toMatchObject({ words: 1, 'words@3': 2 });
  expect(measures).not.toHaveProperty('words@2');
});

it('goes on with a run of an earlier version without the counters that have changed since', () => {
  const exchanges = [{ texts: ["I'll create the helper.", 'Done. Shall we commit?'], toolCalls: [] }];
  const { preamble_words, closing_offers, ...unchanged } = measureConversation(exchanges, 3);
  expect([preamble_words, closing_offers]).toEqual([4, 1]);
  expect(measureConversation(exchanges, 2)).toEqual(unchanged);
});

it('says when two decisions come from different versions of the counters', () => {
  expect(countingCaveat([{ counters_version: 2 }, { counters_version: 3 }])).toContain('cannot be compared');
  expect(countingCaveat([{ counters_version: 3 }, { counters_version: 3 }])).toBe('');
});

it('survives a deeply nested reply', () => {
  expect(count(`${'>'.repeat(10_000)}deep`)?.words).toBe(1);
});

describe('marking', () => {
  it('marks each counted span where it stands in the Markdown', () => {
    const text =
      'Sure! See https://a.example \\* and it might\n\n> wrap, I\n> think\n\n## Next\n\n1. **a**\n\nWant me to go on?';
    expect(marked(text)).toEqual([
      'preamble: Sure!',
      'hedge: might',
      'hedge: I\n> think',
      'header: ## Next',
      'list-item: 1.',
      'bold: **a**',
      'offer: Want me to go on?',
    ]);
  });

  it('never adds or loses a character', () => {
    const piece = fc.constantFrom(
      'Sure, ',
      'maybe',
      ' ',
      '\n',
      '\r\n',
      '**',
      '`',
      '- ',
      '# ',
      '&amp;',
      '😀',
      'www.a.b',
      '|',
      'let me know.',
    );
    fc.assert(
      fc.property(fc.array(piece, { maxLength: 30, size: 'max' }), (pieces) => {
        const text = pieces.join('');
        const spans = markSpans(text, analyseText(text, true).spans);
        expect(
          spans.map((span) => (typeof span === 'object' && 'mark' in span ? span.mark : span)),
        ).toSatisfy((parts: string[]) => parts.join('') === text);
      }),
    );
  });
});
