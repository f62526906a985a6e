import { expect, test } from 'vitest';
import * as z from 'zod';
import { explain } from '../../../core/errors.ts';
import { openYaml } from '../../../core/input/yaml-file.ts';

const Schema = z.strictObject({
  name: z.string().optional(),
  tasks: z.array(z.string()).optional(),
  arm: z.strictObject({ name: z.string().optional() }).optional(),
});
const read = (text: string) => openYaml(text, 'mine.yaml').read(Schema);
const lines = (count: number, line: (n: number) => string) =>
  Array.from({ length: count }, (_, n) => line(n)).join('\n');

function problemsOf(text: string): string[] {
  try {
    read(text);
    return [];
  } catch (error) {
    return explain(error).causes.map(({ problem }) => problem);
  }
}

test('of many faults, the first few are named and the rest counted', () => {
  const problems = problemsOf(lines(8000, (n) => `k${n}: 1`));
  expect(problems).toHaveLength(11);
  expect(problems[0]).toBe('mine.yaml, line 1: unknown key "k0".');
  expect(problems[10]).toBe('mine.yaml has 7,990 more faults.');
  expect(problemsOf(`tasks:\n${lines(500, () => '- {}')}`)).toHaveLength(11);
});

test.each([
  ['80,000 keys', lines(80_000, (n) => `k${n}: 1`), 'limit of 20,000 keys'],
  ['deep brackets', `name: ${'['.repeat(1000)}${']'.repeat(1000)}`, 'limit of 50 levels'],
  ['deep indentation', lines(1000, (n) => `${' '.repeat(n)}a:`), 'line 51 is nested deeper'],
  ['deep lists', '- '.repeat(1000), 'limit of 50 levels'],
  ['deep aliases', `k0: &a0 x\n${lines(90, (n) => `k${n + 1}: &a${n + 1} [[[*a${n}]]]`)}`, 'alias'],
  ['a fence', '```yaml\nname: a\n```\n', 'line 1 is a Markdown code fence'],
  ['a fence after chat', 'Here it is:\n\n~~~\nname: a\n~~~\n', 'line 3 is a Markdown code fence'],
  ['a no-break space after a colon', 'name:\u00A0a\ntasks: [b]', 'line 1 has a no-break space'],
  ['one on the last line', 'tasks: [b]\nname:\u00A0a', 'line 2 has a no-break space'],
  ['one in braces', 'arm: { name:\u202Fa }', '(U+202F)'],
  ['one after a dash', 'tasks:\n  -\u00A0a', 'line 2 has a no-break space'],
  ['one as indentation', 'arm:\n\u00A0\u00A0name: a', 'line 2 has a no-break space'],
  ['a repeated key', 'name: a\nname: b', 'line 2: keys must be unique, and "name" is repeated'],
  ['two documents', 'name: a\n---\nname: b', 'line 2 starts a second'],
  ['a key with a newline', '"a\\nb": 1', String.raw`unknown key "a\nb"`],
])('a file with %s is refused by name', (_what, text, cause) => {
  expect(problemsOf(text)).toEqual([expect.stringContaining(cause)]);
});

test('fences and no-break spaces inside a text are kept', () => {
  expect(read('name: |\n  ```\n  note:\u00A0a\n  ```\n').name).toBe('```\nnote:\u00A0a\n```\n');
  expect(read('name: note:\u00A0a\ntasks: ["note:\u00A0b"]')).toEqual({
    name: 'note:\u00A0a',
    tasks: ['note:\u00A0b'],
  });
});
