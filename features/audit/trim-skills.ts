import { readFileSync, realpathSync } from 'node:fs';
import { createTwoFilesPatch, FILE_HEADERS_ONLY, OMIT_HEADERS } from 'diff';
import { estimateTokens, type Listing } from './context.ts';
import { readFrontMatter } from './front-matter.ts';
import { listPlugins } from './setup/plugins.ts';
import { readSetup } from './setup/setup.ts';
import { listSkills } from './setup/skills.ts';

export const KEPT_CHARACTERS = 250;
/** A shorter tail is not worth an edit. */
const SHORTEST_TAIL = 50;

export interface TrimmedSkill {
  path: string;
  patch: string;
  estimated_tokens_saved: number;
}

/** A plugin's files are left alone, since its next update would overwrite them. */
export function isWorthTrimming({ kind, scope, enabled, estimated_tokens }: Listing): boolean {
  return (
    kind === 'skill' &&
    scope !== 'plugin' &&
    enabled &&
    estimated_tokens > estimateTokens(' '.repeat(KEPT_CHARACTERS + SHORTEST_TAIL))
  );
}

/** A patch, from the root folder, that moves the tail of the description into the body. `file` is as saved. */
export function trimSkill(path: string, file: string, listedTokens: number): TrimmedSkill | undefined {
  const { fields } = readFrontMatter(file);
  const field = fields.get('description');
  if (typeof field?.value !== 'string') return undefined;
  const [head, tail] = splitDescription(field.value.trim());
  if (tail.length < SHORTEST_TAIL) return undefined;

  const lineEnd = file.includes('\r\n') ? '\r\n' : '\n';
  const trimmed = [
    file.slice(0, field.start),
    // A JSON string is a YAML string, whatever it holds.
    `description: ${JSON.stringify(head.replace(/\s+/g, ' '))}`,
    file.slice(field.end),
    file.endsWith('\n') ? '' : lineEnd,
    `\n## More about when to use this skill\n\n${tail}\n`.replaceAll('\n', lineEnd),
  ].join('');
  return {
    path,
    patch: patchFor(path, file, trimmed),
    estimated_tokens_saved: Math.min(estimateTokens(tail), listedTokens - estimateTokens(head)),
  };
}

/**
 * GNU and BSD patch both read a name as it stands, up to a tab. The library leaves the tab out, and puts a name with
 * an accent in C quotes, which not every BSD patch reads. Only a name with a control character needs those.
 */
function patchFor(path: string, before: string, after: string): string {
  const needsQuotes = /\p{Cc}/u.test(path);
  const patch = createTwoFilesPatch(`a${path}`, `b${path}`, before, after, '', '', {
    context: 3,
    headerOptions: needsQuotes ? FILE_HEADERS_ONLY : OMIT_HEADERS,
  });
  return needsQuotes ? patch : `--- a${path}\t\n+++ b${path}\t\n${patch}`;
}

/** Keeps whole sentences where it can, and otherwise whole words. */
function splitDescription(description: string): [head: string, tail: string] {
  const [cut = description.length] = (['sentence', 'word'] as const).flatMap((granularity) => {
    const starts = [
      ...new Intl.Segmenter('en', { granularity }).segment(
        description.replaceAll('\n', ' ').slice(0, 2 * KEPT_CHARACTERS),
      ),
    ];
    return (
      starts.findLast(({ index }) => index >= KEPT_CHARACTERS / 5 && index <= KEPT_CHARACTERS)?.index ?? []
    );
  });
  return description.length < KEPT_CHARACTERS + SHORTEST_TAIL
    ? [description, '']
    : [description.slice(0, cut).trim(), description.slice(cut).trim()];
}

/** Patches for the user's and the project's skills. Nothing is written. */
export function planSkillTrims(projectDir: string): TrimmedSkill[] {
  const setup = readSetup(projectDir);
  return listSkills(setup, listPlugins(setup))
    .filter(isWorthTrimming)
    .flatMap(({ path, estimated_tokens }) => {
      // patch refuses links, and must find the very bytes that were saved, line endings included.
      const real = realpathSync(path);
      return trimSkill(real, readFileSync(real, 'utf8'), estimated_tokens) ?? [];
    });
}
