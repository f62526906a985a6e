import { isDeepStrictEqual } from 'node:util';
import { applyEdits, modify, parse, printParseErrorCode, type ParseError } from 'jsonc-parser';
import { parse as parseToml, TomlError } from 'smol-toml';
import * as z from 'zod';
import { InputError } from '../../core/errors.ts';
import { valueAt, type Settings } from '../../core/experiment/parts/part.ts';
import { swapItems } from '../../core/experiment/parts/settings.ts';
import { isMapping } from '../../core/input/tidy.ts';
import { splitBom } from '../../host/system/text-edit.ts';

/** One value of an agent's settings file, which is JSON or TOML. A side that is absent means that the key is. */
export const Change = z.object({
  path: z.array(z.string()),
  before: z.unknown().optional(),
  after: z.unknown().optional(),
});
export type Change = z.infer<typeof Change>;

const isToml = (file: string) => file.endsWith('.toml');

export const parseSettings = (text: string, file: string) =>
  (isToml(file) ? parseTomlSettings : parseJsonSettings)(text, file);

function parseTomlSettings(text: string, file: string): Settings {
  try {
    return parseToml(splitBom(text)[1], { integersAsBigInt: 'asNeeded' });
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    throw new InputError({
      problem: `${file} is not valid TOML (line ${error.line}).`,
      remedy: 'Mend it and repeat the command. Nothing was changed.',
    });
  }
}

/** Strict JSON, as for the client, which ignores a whole file for one comment. */
function parseJsonSettings(text: string, file: string): Settings {
  if (text.trim() === '') return {};
  const errors: ParseError[] = [];
  const value: unknown = parse(splitBom(text)[1], errors, { disallowComments: true });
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

export function isInForce(settings: Settings, { path, after }: Change): boolean {
  return isDeepStrictEqual(valueAt(settings, path), after);
}

export const reversed = ({ path, before, after }: Change): Change => ({ path, before: after, after: before });

/** What is left to undo. A value that the user has changed since is theirs, and so is a hook that they put in a list. */
export function reversalsOf(changes: Change[], settings: Settings): Change[] {
  return changes.flatMap((change) => {
    if (isInForce(settings, change)) return [reversed(change)];
    const { path, before = [], after } = change;
    const present = valueAt(settings, path);
    if (!Array.isArray(present) || !Array.isArray(after)) return [];
    const restored = swapItems(present, after, [before].flat());
    return isDeepStrictEqual(restored, present) ? [] : [{ path, before: present, after: restored }];
  });
}

/** Edits the text in place, so that every other key keeps its value and its order, and every line its ending. */
export function editSettings(saved: string, changes: Change[], file: string): string {
  const [bom, text] = splitBom(saved);
  if (isToml(file)) return bom + changes.reduce((soFar, change) => editToml(soFar, change, file), text);
  const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? '  ';
  const formattingOptions = { insertSpaces: indent.startsWith(' '), tabSize: indent.length };
  return (
    bom +
    changes.reduce(
      (soFar, change) => {
        const { path, after } = change;
        const refuse = (why: string) =>
          new InputError({
            problem: `${path.join('.')} cannot be changed in ${file}: ${why}.`,
            remedy: 'Mend the file and repeat the command. Nothing was changed.',
          });
        const settings = parseSettings(soFar, file);
        const blocked = path.findIndex((_, depth) => {
          const parent = valueAt(settings, path.slice(0, depth));
          return parent !== undefined && !isMapping(parent);
        });
        if (blocked > 0) throw refuse(`${path.slice(0, blocked).join('.')} is not an object`);
        const edited = applyEdits(soFar, modify(soFar, path, after, { formattingOptions }));
        // The editor finds the first of two equal keys, and the client heeds the last.
        if (!isInForce(parseSettings(edited, file), change)) throw refuse('a key appears twice');
        return edited;
      },
      text.trim() === '' ? `{}${text.includes('\r\n') ? '\r\n' : '\n'}` : text,
    )
  );
}

/** For a text at the top level. Only a parser knows which line that looks like the key's is so, so each edit is read back. */
function editToml(text: string, { path, after }: Change, file: string): string {
  const [key = ''] = path;
  const { [key]: before, ...others } = parseSettings(text, file);
  const value = JSON.stringify(after);
  const lines = new RegExp(
    `^([ \\t]*["']?${key}["']?[ \\t]*=[ \\t]*)(?:"""[^]*?"""|'''[^]*?'''|"[^"]*"|'[^']*')(.*(?:\\r?\\n)?)`,
    'gm',
  );
  const edits =
    before === undefined
      ? [`${key} = ${value}${/\r?\n/.exec(text)?.[0] ?? '\n'}${text}`]
      : [...text.matchAll(lines)].map(
          ({ 0: line, 1: start, 2: end, index }) =>
            text.slice(0, index) +
            (after === undefined ? '' : start + value + end) +
            text.slice(index + line.length),
        );

  const edited = edits.find((edit) => {
    const { [key]: now, ...rest } = parseSettings(edit, file);
    return now === after && isDeepStrictEqual(rest, others);
  });
  if (edited !== undefined) return edited;
  throw new InputError({
    problem: `${path.join('.')} cannot be changed in ${file}.`,
    remedy: 'Edit it by hand. Nothing was changed.',
  });
}

export function describeChange({ path, before, after }: Change): string {
  const show = (value: unknown) => (value === undefined ? 'not set' : JSON.stringify(value));
  return `${path.join('.')}: ${show(before)} → ${show(after)}`;
}
