import { readFileSync, realpathSync } from 'node:fs';
import { createTwoFilesPatch, FILE_HEADERS_ONLY, OMIT_HEADERS } from 'diff';
import { BYTES_PER_TOKEN, estimateTokens } from '../../../core/setup/parts.ts';
import { maskKeys } from '../../../host/system/keys.ts';
import { readFrontMatter } from '../setup/front-matter.ts';
import { askWhatLoads } from '../setup/loaded.ts';
import type { Listing } from './context.ts';
import { askClient, type Asked } from './setup/context.ts';
import { listPlugins } from './setup/plugins.ts';
import { readSetup } from './setup/setup.ts';
import { listSkills, NOT_LISTED } from './setup/skills.ts';

export const KEPT_CHARACTERS = 250;
/** A shorter tail is not worth an edit. */
const SHORTEST_TAIL = 50;

export interface TrimmedSkill {
  path: string;
  patch: string;
  estimated_tokens_saved: number | null;
}

/** A plugin's files are left alone, since its next update would overwrite them. */
export function isWorthTrimming({ kind, scope, enabled, description_characters }: Listing): boolean {
  return (
    kind === 'skill' &&
    scope !== 'plugin' &&
    enabled &&
    description_characters >= KEPT_CHARACTERS + SHORTEST_TAIL
  );
}

/** The file, as it is saved, with the tail of its description moved into its body. */
function trimmed(file: string): string | undefined {
  const { fields } = readFrontMatter(file);
  const field = fields.get('description');
  if (typeof field?.value !== 'string') return undefined;
  const [head, tail] = splitDescription(field.value.trim());
  if (tail.length < SHORTEST_TAIL) return undefined;

  const lineEnd = file.includes('\r\n') ? '\r\n' : '\n';
  return [
    file.slice(0, field.start),
    // A JSON string is a YAML string, whatever it holds.
    `description: ${JSON.stringify(head.replace(/\s+/g, ' '))}`,
    file.slice(field.end),
    file.endsWith('\n') ? '' : lineEnd,
    `\n## More about when to use this skill\n\n${tail}\n`.replaceAll('\n', lineEnd),
  ].join('');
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

/**
 * Patches for the user's and the project's skills, and what they take off the client's request. Nothing is written.
 * With no client to ask, there are patches and no saving.
 */
export async function planSkillTrims(
  projectDir: string,
): Promise<{ skills: TrimmedSkill[]; saved: number | null }> {
  const [setup, asked] = [readSetup(projectDir), await askClient(projectDir).catch(() => undefined)];
  const listings = listSkills(setup, listPlugins(setup), asked?.usual.listed ?? []);
  if (asked) return measureTrims(asked, listings);
  const edits = await editsOf(
    listings.map((listing) => ({ ...listing, enabled: listing.disabled_because === NOT_LISTED })),
  );
  return {
    skills: edits.map(({ path, patch }) => ({ path, patch, estimated_tokens_saved: null })),
    saved: null,
  };
}

async function editsOf(listings: Listing[]) {
  const edits = listings.filter(isWorthTrimming).flatMap(({ name, estimated_tokens, ...listing }) => {
    // patch refuses links, and must find the very bytes that were saved, line endings included.
    const path = realpathSync(listing.path);
    const before = readFileSync(path, 'utf8');
    const after = trimmed(before);
    return after === undefined
      ? []
      : { name, estimated_tokens, path, after, patch: patchFor(path, before, after) };
  });
  // A patch quotes the lines around its changes, and would not apply with a key taken out.
  const masked = await maskKeys(edits.map(({ patch }) => patch));
  return edits.filter(({ patch }) => masked.includes(patch));
}

/** `saved` may be 0 or less: the client fills a list that is over its cap with other descriptions. */
export async function measureTrims(
  { asking, usual }: Asked,
  listings: Listing[],
): Promise<{ skills: TrimmedSkill[]; saved: number }> {
  const edits = await editsOf(listings);
  if (edits.length === 0) return { skills: [], saved: 0 };
  const { request, listed } = await askWhatLoads({
    ...asking,
    skills: Object.fromEntries(edits.map(({ name, after }) => [name, after])),
  });
  const skills = edits.map(({ name, estimated_tokens, path, patch }) => {
    const entry = listed.find((each) => each.kind === 'skill' && each.name === name)?.entry ?? '';
    return {
      path,
      patch,
      estimated_tokens_saved: Math.max(0, estimated_tokens - estimateTokens(entry)),
    };
  });
  return { skills, saved: usual.request.tokens - request.tokens };
}

/** A smaller saving is the client's rounding at its cap, or not worth an edit. */
export const isSaving = (tokens: number) => tokens >= SHORTEST_TAIL / BYTES_PER_TOKEN;
