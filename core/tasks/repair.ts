import { structuredPatch } from 'diff';
import { occurrences } from './breaks.ts';

export interface Replacement {
  from: string;
  to: string;
}

/** Small replacements that, made in order, turn one text into another. Each `from` occurs exactly once. */
export function replacementsBetween(before: string, after: string): Replacement[] {
  for (const context of [0, 1, 3, 10]) {
    const replacements = structuredPatch('', '', before, after, '', '', { context }).hunks.map(
      ({ lines }) => ({
        from: side(lines, '-'),
        to: side(lines, '+'),
      }),
    );
    if (replay(before, replacements) === after) return replacements;
  }
  return [{ from: before, to: after }];
}

function side(lines: string[], sign: string): string {
  return lines
    .filter((line) => line.startsWith(sign) || line.startsWith(' '))
    .map((line) => line.slice(1))
    .join('\n');
}

function replay(text: string, replacements: Replacement[]): string | undefined {
  for (const { from, to } of replacements) {
    if (from.trim() === '' || to.trim() === '' || occurrences(text, from) !== 1) return undefined;
    text = text.replace(from, () => to);
  }
  return text;
}
