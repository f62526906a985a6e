import { stringify } from 'yaml';
import * as z from 'zod';
import { openYaml } from '../../input/yaml-file.ts';
import { LOCAL_PORTS_RISK } from '../local-ports.ts';
import { checkCommandKey, InnerPath, RunnerKeys } from '../task-file.ts';

/** tasks/setup.yaml: how the repository's tests are run. Each new task gets a copy of what it needs. */
export const SetupFile = z
  .strictObject({
    format: z.literal(1).default(1),
    ...RunnerKeys,
    /** Where the tests are run, from the project folder. */
    directory: InnerPath.optional(),
    /** Patterns from there. Without them the runner's usual names are taken. */
    tests: z.array(z.string().trim().min(1)).min(1).optional(),
  })
  .superRefine(checkCommandKey);
export type SetupFile = z.infer<typeof SetupFile>;

export function parseSetupFile(text: string, file: string): SetupFile {
  return openYaml(text, file).read(SetupFile);
}

export function renderSetupFile(
  {
    runner,
    directory,
    command,
    options,
    env,
    dependencies,
    build,
    before_tests,
    empty_folders,
    allow_local_ports,
  }: SetupFile,
  tests: string[],
): string {
  const line = (key: string, value: unknown) => stringify({ [key]: value }, { lineWidth: 0 });
  return [
    "# How `calibrate tasks mine` and `calibrate tasks mutate` run this repository's tests.\n",
    line('format', 1),
    '\n# pytest, unittest, django, vitest, jest, mocha, bun, node-test, go, cargo, or junit with a command.\n',
    line('runner', runner),
    ...(directory
      ? ['# The folder that the tests and the commands below run in.\n', line('directory', directory)]
      : []),
    ...(command
      ? [
          '# It gets the test files as "$@", and writes its report to "$JUNIT_XML".\n',
          line('command', command),
        ]
      : []),
    ...(options ? ['# The flags of your test script.\n', line('options', options)] : []),
    ...(env ? ['# The variables that the tests get.\n', line('env', env)] : []),
    '\n# What builds the project before its tests. Your own build output is never shared, since it holds every fix.\n',
    build ? line('build', build) : '# build: npm run build\n',
    '\n# What starts the services that the tests need. $TEST_PORT is a free port, here and in "env".\n',
    before_tests
      ? line('before_tests', before_tests)
      : '# before_tests: start-postgres $TEST_PORT USER DATABASE\n',
    ...(empty_folders?.length
      ? [
          "\n# Folders that git ignores and the tests expect, from the repository's top. They start empty.\n",
          line('empty_folders', empty_folders),
        ]
      : []),
    '\n# The test files, from the folder that they run in. A pattern that starts with ! leaves files out.\n',
    line('tests', tests),
    "\n# What the tests need that git does not hold, by its path from the repository's top or from ~.\n",
    '# node_modules and a virtual environment are found without being named. All are shared read-only.\n',
    line('dependencies', dependencies),
    `\n# For tests that listen on a port.\n# ${LOCAL_PORTS_RISK}\n`,
    `${allow_local_ports ? '' : '# '}${line('allow_local_ports', true)}`,
  ].join('');
}
