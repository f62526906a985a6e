import { isDeepStrictEqual } from 'node:util';
import { applyEdits, modify, parse, printParseErrorCode, type ParseError } from 'jsonc-parser';
import * as z from 'zod';
import { InputError } from '../errors.ts';
import { isMapping } from '../input/tidy.ts';

/** One value of a Claude Code settings file. A side that is absent means that the key is. */
export const Change = z.object({
  path: z.array(z.string()),
  before: z.unknown().optional(),
  after: z.unknown().optional(),
});
export type Change = z.infer<typeof Change>;

export type Settings = Record<string, unknown>;

/** Strict JSON, as for the client, which ignores a whole file for one comment. */
export function parseSettings(text: string, file: string): Settings {
  if (text.trim() === '') return {};
  const errors: ParseError[] = [];
  const value: unknown = parse(text, errors, { disallowComments: true });
  const [error] = errors;
  if (!error && isMapping(value)) return value;
  const fault = error
    ? `${printParseErrorCode(error.error)} on line ${text.slice(0, error.offset).split('\n').length}`
    : 'it is not an object';
  throw new InputError({
    problem: `${file} is not valid settings JSON (${fault}), so Claude Code ignores it.`,
    remedy: 'Mend it and repeat the command. Nothing was changed.',
  });
}

export function valueAt(settings: Settings, path: string[]): unknown {
  return path.reduce<unknown>((value, key) => (isMapping(value) ? value[key] : undefined), settings);
}

export function isInForce(settings: Settings, { path, after }: Change): boolean {
  return isDeepStrictEqual(valueAt(settings, path), after);
}

/** Edits the text in place, so that every other key keeps its value and its order. */
export function editSettings(text: string, changes: Change[]): string {
  const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? '  ';
  const formattingOptions = { insertSpaces: indent.startsWith(' '), tabSize: indent.length };
  return changes.reduce(
    (edited, { path, after }) => applyEdits(edited, modify(edited, path, after, { formattingOptions })),
    text.trim() === '' ? '{}\n' : text,
  );
}

export function describeChange({ path, before, after }: Change): string {
  const show = (value: unknown) => (value === undefined ? 'not set' : JSON.stringify(value));
  return `${path.join('.')}: ${show(before)} → ${show(after)}`;
}
