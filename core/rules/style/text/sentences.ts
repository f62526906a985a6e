// Intl.Segmenter is not used: its rules change with Node's ICU, and `verify` must count as the run did.
import type { Range } from './prose.ts';

const UNSPACED_SCRIPT = /[\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}]/gu;
const SENTENCE_END = /(?<![.!?])[.!?]+["')\]”]*(?= |$)|[。！？\n]+/gu;
const ABBREVIATION = /(?:^|[ (])(?:e\.g|i\.e|vs|cf|approx|mr|mrs|dr)$/i;
const ETC_MIDWAY = /^ etc\.\)? \p{Ll}/u;

/** A word lies between spaces or dashes and has a letter or digit. Each Chinese or Japanese character is one. */
export function countWords(text: string): number {
  return text
    .replace(UNSPACED_SCRIPT, ' $& ')
    .split(/[\s—]+/)
    .filter((token) => /[\p{L}\p{N}]/u.test(token)).length;
}

/** The sentences of a paragraph. Its end closes one, with or without a full stop. */
export function sentencesOf(text: string): Range[] {
  const ends = [...text.matchAll(SENTENCE_END)]
    .filter(({ index }) => !ABBREVIATION.test(text.slice(Math.max(0, index - 8), index)))
    .filter(({ index }) => !ETC_MIDWAY.test(text.slice(Math.max(0, index - 4), index + 4)))
    .map((end) => end.index + end[0].length);
  return [...ends, text.length].flatMap((end, n) => {
    const sentence = text.slice(ends[n - 1] ?? 0, end).trimStart();
    return countWords(sentence) > 0 ? [{ start: end - sentence.length, end }] : [];
  });
}
