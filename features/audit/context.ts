import { readFrontMatter } from './front-matter.ts';
import type { Scope } from './hooks.ts';

/** A file, or the part of one, that is sent with every turn. */
export interface LoadedFile {
  kind: 'CLAUDE.md' | 'import' | 'rule' | 'memory';
  scope: Scope;
  path: string;
  imported_by: string | null;
  estimated_tokens: number;
  /** Its top sections, largest first. */
  sections: { heading: string; estimated_tokens: number }[];
}

/** Something that the model is told about in a line, and reads in full only when it uses it. */
export interface Listing {
  kind: 'skill' | 'command' | 'agent';
  name: string;
  scope: Scope;
  path: string;
  enabled: boolean;
  disabled_because: string | null;
  description_characters: number;
  /** For one that is disabled, what it would add. */
  estimated_tokens: number;
}

export interface SearchedFile {
  path: string;
  bytes: number;
  estimated_tokens: number;
  why: string;
}

export interface Context {
  /** Loaded files and enabled listings together. */
  estimated_tokens: number;
  files: LoadedFile[];
  skills: Listing[];
  searched_only: SearchedFile[];
}

export const BYTES_PER_TOKEN = 4;
const MAX_LISTED_CHARACTERS = 1536;

export function estimateTokens(text: string): number {
  return Math.ceil(Buffer.byteLength(text) / BYTES_PER_TOKEN);
}

export const sumEstimates = (items: { estimated_tokens: number }[]) =>
  items.reduce((sum, item) => sum + item.estimated_tokens, 0);

export const largestFirst = <Item extends { estimated_tokens: number }>(items: Item[]) =>
  items.toSorted((a, b) => b.estimated_tokens - a.estimated_tokens);

/** The client loads only the first 200 lines of the memory index, up to 25 KB. */
export function loadedPartOfMemory(text: string): string {
  return text.trim().split('\n', 200).join('\n').slice(0, 25_000);
}

/** `override` is the skill's entry in the `skillOverrides` setting. */
export function describeListing(
  found: Pick<Listing, 'kind' | 'name' | 'scope' | 'path'>,
  markdown: string,
  { override, disabledBecause }: { override?: string | undefined; disabledBecause?: string | undefined },
): Listing {
  const { fields, bodyStart } = readFrontMatter(markdown);
  const textOf = (key: string) => [fields.get(key)?.value ?? []].flat().map(String).join(' ').trim();
  const firstLine = /\S.*/.exec(markdown.slice(bodyStart))?.[0] ?? '';
  const description = [textOf('description') || firstLine, textOf('when_to_use')].filter(Boolean).join(' - ');
  const listed = override === 'name-only' ? '' : `: ${description.slice(0, MAX_LISTED_CHARACTERS)}`;
  const reasons = [
    disabledBecause,
    (override === 'off' || override === 'user-invocable-only') && `skillOverrides has it ${override}`,
    /^true$/i.test(textOf('disable-model-invocation')) && 'only the user can invoke it',
    textOf('paths') && 'listed once a matching file is read',
  ];
  const reason = reasons.find(Boolean) || null;
  return {
    ...found,
    enabled: reason === null,
    disabled_because: reason,
    description_characters: description.length,
    estimated_tokens: estimateTokens(`- ${found.name}${listed}\n`),
  };
}
