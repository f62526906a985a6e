import { COUNTERS, type Counter } from './counters.ts';
import { HEDGE, PHRASES } from './phrases.ts';

/** How an instruction speaks of each counter. In doubt it is named, which can only make the guard stricter. */
const TOPICS: Record<Counter, RegExp> = {
  words:
    /\b(concise|brief|brevity|terse|succinct|verbos|wordy|laconic|word[ _](count|limit)|(short|long|detailed|thorough)(er)? (answer|repl|respons|explanation)|(answers?|repl(y|ies)|responses?|it|things|be) (\w+ )?(short|long|detailed|thorough)|(reply|response|answer) length|in detail|long.winded|fluff|\d+ (lines|sentences|paragraphs) (or (less|fewer)|max|per (answer|repl|respons))|(answers?|repl(y|ies)|responses?) (\w+ ){0,2}[\d-]+ (lines|sentences|paragraphs))/i,
  sentence_length: /\b(sentences?\b|run-on|fragments\b|telegraphic)/i,
  hedges: /\b(hedg|qualifier|caveat|weasel|uncertain|equivocat|confiden(t|ce)|tentative|disclaimer)/i,
  preamble_words:
    /\b(preamble|pleasantr|filler|fluff|be direct|flatter|sycophan|greeting|throat.clearing|restat|(answer|conclusion|result) first|(lead|start|open|begin) with the (answer|conclusion|result)|to the point|don't (announce|narrate))/i,
  closing_offers: /\b(offer|postamble|sign.?offs?\b|follow.up questions?|closing (question|remark|line))/i,
  headers: /\b(headers\b|headings?\b|markdown\b|plain text)/i,
  list_items: /\b(bullet|lists\b|list items?|(numbered|a) list\b|markdown\b|plain text|in prose)/i,
  bold: /\b(bold|emphasis|markdown\b|plain text)/i,
  tool_calls: /\b(tool[ _](calls?|use)|(use|using|fewer|more|without) tools)/i,
  files_read: /\b(read(ing)? (\w+ ){0,3}(files?|code|source)\b|read (\w+ )?(before|first))/i,
  edits: /\b(edit(s|ing)?\b|(chang(e|ing)|modify(ing)?|touch(ing)?) (\w+ ){0,2}(files?|code)\b)/i,
};

/** Quoting a counted phrase, as in `never say "perhaps"`, names its counter too. */
const QUOTABLE: Partial<Record<Counter, RegExp[]>> = {
  hedges: [HEDGE],
  preamble_words: [PHRASES.opener, PHRASES.announcement],
  closing_offers: [PHRASES.offer],
};
const QUOTED = /["“`]([^"”`]{1,80})["”`]|(?<!\w)'(\w.{0,80}?)'(?!\w)/g;

/** The counters that these instructions name, each with the first line that does. The rest are held out. */
export function visibleCounters(texts: string[]): Partial<Record<Counter, string>> {
  const lines = texts.flatMap((text) => text.replaceAll('’', "'").split('\n'));
  return Object.fromEntries(
    COUNTERS.flatMap((counter) => {
      const line = lines.find(
        (text) => TOPICS[counter].test(text) || spellsOut(text, counter) || quotesPhrase(text, counter),
      );
      const quote = line?.replace(/^[\s>#-]+/, '').trim();
      return quote === undefined ? [] : [[counter, quote.slice(0, 200)]];
    }),
  );
}

function spellsOut(line: string, counter: Counter): boolean {
  return line.toLowerCase().split(/\W+/).includes(counter);
}

function quotesPhrase(line: string, counter: Counter): boolean {
  const quotes = [...line.matchAll(QUOTED)].map((quote) => (quote[1] ?? quote[2] ?? '').replace('…', ' '));
  return (QUOTABLE[counter] ?? []).some((phrase) => quotes.some((quote) => quote.search(phrase) >= 0));
}
