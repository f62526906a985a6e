import { estimateTokens } from '../../../core/setup/parts.ts';
import { sectionsOf } from '../claude-md/compose.ts';
import { largestFirst, type LoadedFile } from './context.ts';

/** Parsing Markdown takes minutes at a megabyte, so a longer file has no sections. */
const MAX_PARSED_CHARACTERS = 100_000;

/** The sections of the highest level that has more than one: a lone title spans the whole file. */
export function topSections(text: string): LoadedFile['sections'] {
  const sections = text.length > MAX_PARSED_CHARACTERS ? [] : sectionsOf(text);
  const levels = ['# ', '## ', '### '].map((marks) =>
    sections.filter(({ heading }) => heading.startsWith(marks)),
  );
  const top = levels.find((level) => level.length > 1) ?? levels.findLast((level) => level.length > 0) ?? [];
  return largestFirst(
    top.map(({ heading, start, end }) => ({
      heading,
      estimated_tokens: estimateTokens(text.slice(start, end)),
    })),
  );
}
