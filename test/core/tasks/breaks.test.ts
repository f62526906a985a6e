import fc from 'fast-check';
import { expect, it } from 'vitest';
import { applyBreaks, breaksOfPatch, replacementsBetween } from '../../../core/tasks/breaks.ts';
import { unifiedDiff } from '../../../core/tasks/unified-diff.ts';

const line = fc.constantFrom('', 'a', 'b', '  a', '$&', '-- x', '++ y', '@@', String.raw`\ z`);
const text = fc
  .array(line, { minLength: 1 })
  .map((lines) => lines.join('\n'))
  .filter((each) => each !== '');
const patched = (path: string, before: string | null, patch: string) =>
  applyBreaks(new Map([[path, before]]), breaksOfPatch(patch, [], 'task.yaml')).get(path);

it('a patch turns one version of a file into the other, and can add or remove it', () => {
  fc.assert(
    fc.property(
      fc.option(text),
      fc.option(text),
      fc.constantFrom('a.py', 'é/b c.ts'),
      (before, after, path) => {
        fc.pre(before !== after);
        expect(patched(path, before, unifiedDiff(path, before, after))).toBe(after);
      },
    ),
    { numRuns: 500 },
  );
});

it('replacements turn one text into another, each matching exactly once', () => {
  fc.assert(
    fc.property(text, text, (before, after) => {
      const breaks = replacementsBetween(before, after).map((edit) => ({
        ...edit,
        file: 'a',
        fails: [],
        where: '',
      }));
      expect(applyBreaks(new Map([['a', before]]), breaks).get('a')).toBe(after);
    }),
    { numRuns: 500 },
  );
});

it('an LF patch keeps the endings of a CRLF file', () => {
  expect(patched('a', 'x\r\ny\r\n', unifiedDiff('a', 'x\ny\n', 'x\nz\n'))).toBe('x\r\nz\r\n');
});

it.each([
  ['leads out of the tree', unifiedDiff('../a', 'x\n', 'y\n'), /no file inside the task/],
  ['is no patch', 'Just words.\n', /changes nothing/],
  ['is for other text', unifiedDiff('a', 'other\n', 'y\n'), /does not apply to a/],
])('a patch is refused that %s', (_, patch, message) => {
  expect(() => patched('a', 'x\n', patch)).toThrow(message);
});
