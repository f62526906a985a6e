import { scanImports, sectionsOf, visibleText } from '../../core/claude/claude-md.ts';
import { estimateTokens, largestFirst, type LoadedFile } from './context.ts';

/** Parsing Markdown takes minutes at a megabyte, so a longer file is counted whole and has no sections. */
const MAX_PARSED_CHARACTERS = 100_000;

/** What the model is shown of an instruction file, its sections, and the paths that it imports. */
export function readInstructions(markdown: string) {
  if (markdown.length > MAX_PARSED_CHARACTERS) {
    const mentionsAndFences = markdown.split('\n').filter((line) => /@|^\s*(?:```|~~~)/.test(line));
    return {
      text: markdown,
      sections: [],
      imports: scanImports(mentionsAndFences.join('\n').slice(0, MAX_PARSED_CHARACTERS)),
    };
  }
  const text = visibleText(markdown);
  return { text, sections: topSections(text), imports: scanImports(text) };
}

/** The sections of the highest level that has more than one: a lone title spans the whole file. */
function topSections(text: string): LoadedFile['sections'] {
  const sections = sectionsOf(text);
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
