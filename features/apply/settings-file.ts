import { isDeepStrictEqual } from 'node:util';
import { applyEdits, modify, parse, printParseErrorCode, type ParseError } from 'jsonc-parser';
import * as z from 'zod';
import { InputError } from '../../core/errors.ts';
import { valueAt, type Settings } from '../../core/experiment/parts/part.ts';
import { swapItems } from '../../core/experiment/parts/settings.ts';
import { isMapping } from '../../core/input/tidy.ts';
import { splitBom } from '../../host/system/text-edit.ts';

/** One value of a Claude Code settings file. A side that is absent means that the key is. */
export const Change = z.object({
  path: z.array(z.string()),
  before: z.unknown().optional(),
  after: z.unknown().optional(),
});
export type Change = z.infer<typeof Change>;

/** Strict JSON, as for the client, which ignores a whole file for one comment. */
export function parseSettings(text: string, file: string): Settings {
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

export function describeChange({ path, before, after }: Change): string {
  const show = (value: unknown) => (value === undefined ? 'not set' : JSON.stringify(value));
  return `${path.join('.')}: ${show(before)} → ${show(after)}`;
}
