import { posix } from 'node:path';
import * as z from 'zod';
import { OtherTests, PromptKind } from '../experiment/plan.ts';
import { openYaml } from '../input/yaml-file.ts';
import { RUNNER_NAMES, type RunnerName } from './runner-names.ts';

const Path = z
  .string()
  .trim()
  .min(1)
  .transform((path) => posix.normalize(path.normalize('NFC')).replace(/(.)\/$/, '$1'));

export const InnerPath = Path.refine(
  (path) => !/^(\/|\.\.(\/|$))/.test(path),
  'Give a relative path that stays inside the task',
);

const TestNames = z.array(z.string().trim().min(1)).default([]);

const Break = z
  .strictObject({
    file: InnerPath.optional(),
    from: z.string().min(1).optional(),
    to: z.string().optional(),
    patch: InnerPath.optional(),
    fails: TestNames,
  })
  .transform(({ file, from, to, patch, fails }, context) => {
    if (patch !== undefined && (file ?? from ?? to) === undefined) return { patch, fails };
    if (patch === undefined && file !== undefined && from !== undefined && to !== undefined)
      return { file, from, to, fails };
    context.addIssue({ code: 'custom', message: 'Give either "file", "from" and "to", or "patch"' });
    return z.NEVER;
  });

/** The keys that say how tests are run, which tasks/setup.yaml shares. */
export const RunnerKeys = {
  runner: z.enum(RUNNER_NAMES),
  command: z.string().trim().min(1).optional(),
  /** The flags of the project's own test script, such as Mocha's `--require`. */
  options: z.array(z.string()).optional(),
  /** The variables that the script sets, such as TZ. */
  env: z.record(z.string().regex(/^[A-Za-z_]\w*$/), z.coerce.string()).optional(),
  /** Further files and folders that the tests need and git does not hold. */
  dependencies: z.array(Path).default([]),
  /** A shell command that is run in the sandbox on every tree, before its tests. */
  build: z.string().trim().min(1).optional(),
  /** A shell command that starts what the tests need, such as a database. That ends with them. */
  before_tests: z.string().trim().min(1).optional(),
  /** Folders that git ignores and the tests expect to find. */
  empty_folders: z.array(InnerPath).optional(),
  allow_local_ports: z.boolean().optional(),
};

/** "command" goes with the junit runner and with no other. */
export function checkCommandKey(
  keys: { runner: RunnerName; command?: string },
  context: z.RefinementCtx,
): void {
  if (keys.runner === 'junit' ? keys.command?.includes('JUNIT_XML') : keys.command === undefined) return;
  context.addIssue({
    code: 'custom',
    path: ['command'],
    message:
      keys.runner === 'junit'
        ? 'The junit runner needs a command that writes its report to "$JUNIT_XML"'
        : 'Only the junit runner takes a command',
  });
}

/** What a new task copies from tasks/setup.yaml. */
export function runnerKeysOf(setup: z.output<z.ZodObject<typeof RunnerKeys>>) {
  const {
    runner,
    command,
    options,
    env,
    dependencies,
    build,
    before_tests,
    empty_folders,
    allow_local_ports,
  } = setup;
  return {
    runner,
    ...(command && { command }),
    ...(options?.length && { options }),
    ...(env && { env }),
    ...(dependencies.length > 0 && { dependencies }),
    ...(build && { build }),
    ...(before_tests && { before_tests }),
    ...(empty_folders?.length && { empty_folders }),
    ...(allow_local_ports && { allow_local_ports }),
  };
}

const CommitId = z
  .string()
  .trim()
  .toLowerCase()
  .regex(/^([0-9a-f]{40}|[0-9a-f]{64})$/, 'Give the whole commit id, as `git rev-parse` prints it');

const CommonKeys = {
  graded: z.boolean().default(true),
  prompt: z.string().trim().min(1),
  /** In place of clean/: a commit of the project's repository. */
  commit: CommitId.optional(),
  /** Where the tests are run. Every path in the file is still relative to the tree's top. */
  directory: InnerPath.default('.'),
  ...RunnerKeys,
  timeout_seconds: z.number().positive().max(3600).default(60),
  /** The task's own test files, by their paths in the clean tree. */
  tests: z.array(InnerPath).min(1),
  /** Tests that count for nothing, being flaky or failing without the break. */
  ignore: TestNames,
};

const Format1 = z
  .strictObject({
    format: z.literal(1),
    ...CommonKeys,
    editable: z.array(InnerPath).min(1),
    breaks: z
      .array(Break)
      .refine(
        (breaks) => breaks.some(({ fails }) => fails.length > 0),
        'Name a test that must fail in "fails"',
      ),
  })
  .superRefine(checkCommandKey);

/**
 * The model starts from the clean tree less `revert`, `hidden` and `breaks`. All that it changes is graded, but for
 * the tests and the runner's configuration, which come from the clean tree.
 */
const Format2 = z
  .strictObject({
    format: z.literal(2),
    /** The task's name wherever it is shown, such as its commit's subject. */
    subject: z.string().trim().min(1),
    prompt_kind: PromptKind.default('written'),
    /** Of the fix, less its tests. */
    size: z.strictObject({ files: z.number().int().min(0), lines: z.number().int().min(0) }).optional(),
    ...CommonKeys,
    /** The commit that `revert` and `hidden` take their files from. */
    parent: CommitId.optional(),
    /** Files of the clean tree that come from a later commit, since the installed tools refuse the ones of its own. */
    configuration: z.strictObject({ commit: CommitId, files: z.array(InnerPath) }).optional(),
    /**
     * Source files and notes that start as `parent` has them, or absent if it has not. A rename is its two paths.
     * A Rust file keeps the clean tree's `#[cfg(test)]` modules, unless it is under `hidden` too.
     */
    revert: z.array(InnerPath).default([]),
    /**
     * Tests and their data that the model does not see as they are graded. Each starts as `parent` has it, or
     * absent. One that `breaks` changes starts as that leaves it, which is how single tests are held back.
     */
    hidden: z.array(InnerPath).default([]),
    breaks: z.array(Break).default([]),
    /** Exactly those of `tests`, hidden or not, that do not pass on the source that the model starts from. */
    fails: z.array(z.string().trim().min(1)).min(1),
    /** Patterns for all test files, from `directory`, as in tasks/setup.yaml. Else the runner's usual names. */
    suite: z.array(z.string().trim().min(1)).min(1).optional(),
    /** How much of `suite` a trial must pass as well. `related` is for a suite that takes too long. */
    other_tests: OtherTests.default('all'),
    /** Files that are graded though they are named like helpers or configuration. Seldom needed. */
    editable: z.array(InnerPath).default([]),
  })
  .superRefine(checkCommandKey);

export type TaskSpec = Omit<z.output<typeof Format2>, 'format' | 'subject'> & { subject?: string };
export type TaskSpecInput = z.input<typeof Format2>;

function fromFormat1({ format: _, ...keys }: z.output<typeof Format1>): TaskSpec {
  const prompt_kind = keys.prompt.startsWith('These tests fail:') ? 'failing-tests' : 'written';
  return { ...keys, prompt_kind, revert: [], hidden: [], fails: [], other_tests: 'none' };
}

/** The names of the tests that must fail at the start. */
export function namedFailures(spec: TaskSpec): string[] {
  return [...spec.fails, ...spec.breaks.flatMap(({ fails }) => fails)];
}

const UngradedTask = z.strictObject({ format: z.number(), graded: z.boolean() });

export interface TaskFile {
  /** Null for an ungraded task. */
  spec: TaskSpec | null;
  /** The keys in the file's own format. They are what is hashed, so that a task keeps its hash in every release. */
  written: { format: number } | null;
  /** "FILE, line N" for a key. */
  locate: (...path: PropertyKey[]) => string;
}

/** Reads a task.yaml of any format as today's. A key that is added to a format must have no default. */
export function parseTaskFile(text: string, file: string): TaskFile {
  const yaml = openYaml(text, file, 2);
  const locate = (...path: PropertyKey[]) => yaml.locate(path);
  const { graded, format } = yaml.read(
    z.object({ graded: z.boolean().default(true), format: z.number().optional() }),
  );
  if (!graded) {
    yaml.read(UngradedTask);
    return { spec: null, written: null, locate };
  }
  const written = format === 1 ? yaml.read(Format1) : yaml.read(Format2);
  return { spec: written.format === 1 ? fromFormat1(written) : written, written, locate };
}
