import type { NamedPart } from '../../../core/setup/parts.ts';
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

/** A skill, agent, server or plugin that can be turned off. A plugin has the sums of all that it brings. */
export interface CostedPart extends NamedPart {
  /** Null for a server that no run has asked yet, since an audit starts none. */
  estimated_tokens: number | null;
  /** Calls in the period's transcripts, of every project. */
  uses: number;
}

export interface Context {
  /** The client that was asked. Null if none could be, and then nothing is counted. */
  client_version: string | null;
  /** Loaded files and enabled listings together. */
  estimated_tokens: number;
  /** The whole first request: also the client's own prompt and tools, and the servers that have been asked. */
  request_tokens: number | null;
  files: LoadedFile[];
  skills: Listing[];
  /** Those that cost most for their use come first. */
  parts: CostedPart[];
  searched_only: SearchedFile[];
}

export const sumEstimates = (items: { estimated_tokens: number }[]) =>
  items.reduce((sum, item) => sum + item.estimated_tokens, 0);

export const largestFirst = <Item extends { estimated_tokens: number }>(items: Item[]) =>
  items.toSorted((a, b) => b.estimated_tokens - a.estimated_tokens);
