import { mkdirSync, symlinkSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { InputError } from '../../../core/errors.ts';
import { findTasks } from '../../../host/tasks/find.ts';
import { makeFolder } from '../../support/folders.ts';
import { clampTask } from './trials.ts';

const YAML = clampTask()['tasks/clamp/task.yaml']!;
const find = (files: Record<string, string>, entries = ['tasks/*']) => findTasks(entries, makeFolder(files));
const hashOf = async (files: Record<string, string>) => (await find(files))[0]!.hash;
const mapTexts = (change: (text: string) => string) =>
  Object.fromEntries(Object.entries(clampTask()).map(([name, text]) => [name, change(text)]));

it('finds built-in names, folders and patterns, each task once', async () => {
  const files = { ...clampTask(), ...clampTask({}, 'tasks/Other one'), 'tasks/notes/README.md': '' };
  const tasks = await find(files, [' Invoice ', 'tasks/clamp/', 'tasks/*']);
  expect(tasks.map(({ name }) => name)).toEqual(['invoice', 'clamp', 'Other one']);
  expect(tasks[0]!.breaks).toHaveLength(3);
});

describe("a task's hash", () => {
  it('is the one that earlier releases gave', async () => {
    expect(await hashOf(clampTask())).toBe(
      'bc1660754897a5c77f33f92f9335daeea797d8ebe26a0b1c9d7b47cea14889f0',
    );
  });

  it.each([
    ['CRLF endings', mapTexts((text) => text.replaceAll('\n', '\r\n'))],
    ['a byte-order mark', clampTask({ 'task.yaml': `\uFEFF${YAML}` })],
    [
      'other letter case and comments',
      clampTask({ 'task.yaml': YAML.replace('runner: node-test', 'Runner:  Node_Test # x') }),
    ],
    [
      'droppings',
      clampTask({
        'clean/.DS_Store': 'x',
        'clean/lib/clamp.mjs~': 'x',
        'clean/.a.swp': 'x',
        'hidden/__pycache__/a.pyc': 'x',
      }),
    ],
  ])('is the same with %s', async (_, files) => {
    expect(await hashOf(files)).toBe(await hashOf(clampTask()));
  });

  it('is the same however an accent is encoded', async () => {
    const withFile = (form: string) => hashOf(clampTask({ ['clean/café.txt'.normalize(form)]: 'x' }));
    expect(await withFile('NFD')).toBe(await withFile('NFC'));
  });

  it.each(['clean/extra.txt', 'hidden/extra.txt'])('changes with %s', async (name) => {
    expect(await hashOf(clampTask({ [name]: 'x' }))).not.toBe(await hashOf(clampTask()));
  });
});

describe('a faulty task is refused', () => {
  it.each([
    [
      'editable:',
      'editible:',
      /task.yaml, line 6: unknown key "editible". The nearest known key is "editable"/,
    ],
    ['format: 1', 'format: 3', /has format 3/],
    ['runner: node-test', 'runner: junit', /needs a command that writes its report/],
    ['tests: [clamp.test.mjs]', 'tests: [../../secret]', /stays inside the task/],
    ['tests: [clamp.test.mjs]', 'tests: [missing.mjs]', /line 5: the clean tree has no file missing.mjs/],
    ['editable: [', 'editable: [clamp.test.mjs, ', /clamp.test.mjs is a test/],
    ['from: "Math.min(high,\\n"', 'from: Math', /"Math" occurs 2 times/],
    ['from: "Math.min(high,\\n"', 'from: absent', /occurs 0 times/],
    ['from: "Math.min(high,\\n", ', '', /either "file", "from" and "to", or "patch"/],
    ['[stops at the top]', '[]', /Name a test that must fail/],
    ['format: 1', `format: 1\ncommit: "${'a'.repeat(40)}"`, /both a clean\/ folder and a "commit"/],
  ])('with "%s" turned into "%s"', async (from, to, message) => {
    const finding = find(clampTask({ 'task.yaml': YAML.replace(from, to) }));
    await expect(finding).rejects.toThrow(message);
    await expect(finding).rejects.toBeInstanceOf(InputError);
  });

  it.each([
    ['matches nothing', {}, /"tasks\/\*" names no built-in task.*invoice/],
    ['has an unsafe name', clampTask({}, 'tasks/a|b'), /cannot be used in file names/],
    ['is ungraded', clampTask({ 'task.yaml': 'format: 1\ngraded: false\n' }), /is ungraded/],
    ['hides a file behind a test', clampTask({ 'hidden/clamp.test.mjs': '' }), /would replace/],
  ])('when it %s', async (_, files, message) => {
    await expect(find(files)).rejects.toThrow(message);
  });

  it("when its name is another's but for letter case", async () => {
    await expect(find(clampTask({}, 'tasks/Invoice'), ['invoice', 'tasks/*'])).rejects.toThrow(/of one name/);
  });

  it('when it is past the size limit', async () => {
    const project = makeFolder(clampTask({ 'clean/data.bin': '' }));
    truncateSync(join(project, 'tasks/clamp/clean/data.bin'), 2 ** 33);
    await expect(findTasks(['tasks/*'], project)).rejects.toThrow(/limit of 5,000 files and 20 MB/);
  });

  it('when a link leads out of it', async () => {
    const project = makeFolder(clampTask());
    mkdirSync(join(project, 'private'));
    symlinkSync('../../../private', join(project, 'tasks/clamp/clean/link'));
    await expect(findTasks(['tasks/*'], project)).rejects.toThrow(/link that leads out/);
  });
});
