import type { Command } from 'commander';
import * as z from 'zod';
import { EXIT, InputError } from '../../../core/errors.ts';
import { oneLine } from '../../../core/printable.ts';
import { namedFailures, type TaskSpec } from '../../../core/tasks/task-file.ts';
import { plural, shellQuote } from '../../../core/text.ts';
import { readDefinition, type Definition } from '../../../host/tasks/definition.ts';
import { taskFoldersNamed } from '../../../host/tasks/find.ts';
import { isPrivate, protectTypedPrompt } from '../../../host/tasks/sharing.ts';
import { action, type Invocation } from '../../action.ts';
import { JSON_FLAG } from '../../flags.ts';
import { print, printJson } from '../../terminal/output.ts';

export function declareShow(tasks: Command): void {
  tasks
    .command('show')
    .description('show what the model will see of a task, and what is hidden from it')
    .argument('<name>', 'a task by name or folder')
    .option(...JSON_FLAG)
    .action(action(showTask));
}

const Options = z.object({ json: z.boolean().default(false) });

const PROMPT_SOURCES = {
  session: 'what you typed to Claude Code',
  'commit-message': "the commit's message",
  'model-written': 'a model wrote it from the commit',
  'failing-tests': 'a list of failing tests',
  written: "written by the task's author",
};
const OTHER_TESTS = {
  all: 'The rest of the suite must still pass.',
  related: 'The other tests that reach the changed files must still pass.',
  none: 'No other test is run, so a change that breaks one still passes.',
};

export function describeTask({ written }: Definition, { subject, prompt_kind, size }: TaskSpec) {
  return { format: written?.format, subject: subject ?? null, prompt_kind, size: size ?? null };
}

export function sizeInWords({ files, lines }: { files: number; lines: number }): string {
  return `${plural(files, 'file')}, ${plural(lines, 'line')}`;
}

async function showTask({ projectDir, args, options }: Invocation): Promise<number> {
  const [dir, ...more] = await taskFoldersNamed(args, projectDir);
  const definition = dir && more.length === 0 ? await readDefinition(dir) : undefined;
  if (!definition?.spec) {
    throw new InputError({
      problem: `"${args[0]}" names ${definition ? 'a workspace that has no prompt and no tests' : 'more than one task'}.`,
      remedy: 'Give one of the names that `calibrate tasks list` shows.',
    });
  }
  const { task, spec, breaks, hidden } = definition;
  await protectTypedPrompt(task);
  const concealed = spec.hidden;
  const broken = [...new Set(breaks.map(({ file }) => file))];
  const shown = {
    name: task.name,
    hash: task.hash,
    private: isPrivate(task.dir),
    ...describeTask(definition, spec),
    commit: spec.commit ?? null,
    prompt: spec.prompt,
    visible_tests: spec.tests.filter((path) => !concealed.includes(path)),
    hidden_tests: [...concealed.filter((path) => !broken.includes(path)), ...hidden.files.keys()],
    held_back_from: concealed.filter((path) => broken.includes(path)),
    undone: [...spec.revert, ...broken.filter((path) => !concealed.includes(path))],
    fails: namedFailures(spec),
    ignored: spec.ignore,
    other_tests: spec.other_tests,
  };
  if (Options.parse(options).json) {
    printJson(shown);
    return EXIT.ok;
  }

  const list = (title: string, items: string[]) =>
    items.length > 0 ? ['', `${title}:`, ...items.map((item) => `    ${oneLine(item)}`)] : [];
  const lines = [
    shown.subject ? `${shown.name}: ${oneLine(shown.subject)}` : shown.name,
    ...(shown.size ? [`The fix changes ${sizeInWords(shown.size)}.`] : []),
    ...list(`The model sees this prompt (${PROMPT_SOURCES[shown.prompt_kind]})`, shown.prompt.split('\n')),
    ...list('It sees these tests as they are graded', shown.visible_tests),
    ...list('Hidden: it sees these tests as they were before, or not at all', shown.hidden_tests),
    ...list('Hidden: some failing tests are taken out of these files', shown.held_back_from),
    ...list('Hidden: the fix, and any notes on it, in these files', shown.undone),
    ...list('These tests fail at the start and must pass', shown.fails),
    ...list('These do not count', shown.ignored),
    '',
    OTHER_TESTS[shown.other_tests],
    ...(task.catches_cheats ? [] : ['No test is hidden, so special-casing the visible ones passes.']),
    ...(shown.private
      ? [
          '',
          `This task is kept out of git. If its prompt holds nothing secret, run: calibrate tasks share ${shellQuote(task.name)}`,
        ]
      : []),
  ];
  print(lines.join('\n'));
  return EXIT.ok;
}
