import { posix } from 'node:path';
import * as z from 'zod';
import { openYaml } from '../input/yaml-file.ts';
import { RUNNER_NAMES, type RunnerName } from './runner-names.ts';

const Path = z
  .string()
  .trim()
  .min(1)
  .transform((path) => posix.normalize(path.normalize('NFC')).replace(/(.)\/$/, '$1'));

const InnerPath = Path.refine(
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
  /** Further files and folders that the tests need and git does not hold. */
  dependencies: z.array(Path).default([]),
  /** It has no default, which would change the hash of every task that does not use it. */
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

const GradedTask = z
  .strictObject({
    format: z.literal(1),
    graded: z.boolean().default(true),
    prompt: z.string().trim().min(1),
    /** In place of clean/: a commit of the project's repository. */
    commit: z
      .string()
      .trim()
      .toLowerCase()
      .regex(/^([0-9a-f]{40}|[0-9a-f]{64})$/, 'Give the whole commit id, as `git rev-parse` prints it')
      .optional(),
    /** Where the tests are run. Every path in the file is still relative to the tree's top. */
    directory: InnerPath.default('.'),
    ...RunnerKeys,
    timeout_seconds: z.number().positive().max(3600).default(60),
    tests: z.array(InnerPath).min(1),
    /** Tests that count for nothing, being flaky or failing without the break. */
    ignore: TestNames,
    editable: z.array(InnerPath).min(1),
    breaks: z
      .array(Break)
      .refine(
        (breaks) => breaks.some(({ fails }) => fails.length > 0),
        'Name a test that must fail in "fails"',
      ),
  })
  .superRefine(checkCommandKey);
export type TaskSpec = z.output<typeof GradedTask>;
export type TaskSpecInput = z.input<typeof GradedTask>;

const UngradedTask = z.strictObject({ format: z.literal(1), graded: z.boolean() });

export interface TaskFile {
  /** Null for an ungraded task. */
  spec: TaskSpec | null;
  /** "FILE, line N" for a key. */
  locate: (...path: PropertyKey[]) => string;
}

export function parseTaskFile(text: string, file: string): TaskFile {
  const yaml = openYaml(text, file);
  const locate = (...path: PropertyKey[]) => yaml.locate(path);
  if (yaml.read(z.object({ graded: z.boolean().default(true) })).graded)
    return { spec: yaml.read(GradedTask), locate };
  yaml.read(UngradedTask);
  return { spec: null, locate };
}
