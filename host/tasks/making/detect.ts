import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import which from 'which';
import { InputError } from '../../../core/errors.ts';
import { layoutOf } from '../../../core/tasks/making/layout.ts';
import { SetupFile } from '../../../core/tasks/making/setup-file.ts';
import { ancestry } from '../../../core/tasks/paths.ts';
import type { RunnerName } from '../../../core/tasks/runner-names.ts';
import type { Repository } from '../../system/git.ts';
import { RUNNERS } from '../runners/index.ts';
import { readTexts, type Tree } from '../tree.ts';

const JEST =
  'JEST_JUNIT_OUTPUT_FILE="$JUNIT_XML" JEST_JUNIT_CLASSNAME="{filepath}" JEST_JUNIT_TITLE="{classname} {title}" ' +
  'JEST_JUNIT_REPORT_TEST_SUITE_ERRORS=true ' +
  'jest --ci --coverage=false --watchman=false --reporters=default --reporters=jest-junit --runTestsByPath "$@"';
const MOCHA = 'mocha --reporter xunit --reporter-option output="$JUNIT_XML" "$@"; cat "$JUNIT_XML"';
const GO =
  'GOCACHE="$TMPDIR/go" gotestsum --junitfile "$JUNIT_XML" --raw-command -- go test -json $(for file; do dirname "./$file"; done | sort -u)';

const MANIFESTS = ['package.json', 'go.mod', 'pyproject.toml', 'setup.cfg', 'tox.ini', 'pytest.ini'];
const SAMPLED_TESTS = 20;

interface Framework {
  runner: RunnerName;
  /** Which of the runner's usual test files can be this framework's. */
  extension: RegExp;
  /** Looked for in those files and in the manifests. */
  sign: RegExp;
  command?: string;
  /** A program that it needs for writing JUnit XML, and how to install that. */
  reporter?: [name: string, install: string];
}

const JAVASCRIPT = /\.[cm]?[jt]sx?$/;
/** Within a language the first that fits is taken: pytest also runs unittest's files. */
const FRAMEWORKS: Framework[] = [
  { runner: 'vitest', extension: JAVASCRIPT, sign: /["']vitest["']/ },
  { runner: 'node-test', extension: JAVASCRIPT, sign: /["']node:test["']|node --test/ },
  {
    runner: 'junit',
    extension: JAVASCRIPT,
    sign: /["'](jest|@jest\/globals)["']/,
    command: JEST,
    reporter: ['jest-junit', 'npm install --save-dev jest-junit'],
  },
  { runner: 'junit', extension: JAVASCRIPT, sign: /"mocha"/, command: MOCHA },
  {
    runner: 'junit',
    extension: /\.go$/,
    sign: /"testing"/,
    command: GO,
    reporter: ['gotestsum', 'go install gotest.tools/gotestsum@latest'],
  },
  { runner: 'pytest', extension: /\.py$/, sign: /\bpytest\b|^(async )?def test|^class Test\w*:/m },
  { runner: 'unittest', extension: /\.py$/, sign: /\bunittest\b/ },
];

/** The framework that runs the most test files of the project folder. */
export async function detectSetup(repository: Repository, tree: Tree): Promise<SetupFile | undefined> {
  const { directory } = repository;
  const paths = [...tree.files.keys()];
  const manifests = await joinedText(
    tree,
    ancestry(directory).flatMap((folder) => MANIFESTS.map((name) => join(folder, name))),
  );
  const found: { framework: Framework; count: number }[] = [];
  for (const framework of FRAMEWORKS) {
    const { runner, extension, sign } = framework;
    const tests = layoutOf(paths, directory, RUNNERS[runner].usualTests).tests.filter((path) =>
      extension.test(path),
    );
    if (tests.length === 0) continue;
    const text = manifests + (await joinedText(tree, tests.slice(0, SAMPLED_TESTS)));
    if (sign.test(text)) found.push({ framework, count: tests.length });
  }
  const firstOfLanguage = found.filter(
    ({ framework }, index) =>
      found.findIndex((other) => other.framework.extension.source === framework.extension.source) === index,
  );
  const chosen = firstOfLanguage.sort((a, b) => b.count - a.count)[0]?.framework;
  if (!chosen) return undefined;
  requireReporter(chosen, repository);
  const modules = chosen.command === GO && existsSync(join(homedir(), 'go/pkg/mod')) ? ['~/go/pkg/mod'] : [];
  return SetupFile.parse({ runner: chosen.runner, command: chosen.command, dependencies: modules });
}

function requireReporter({ reporter }: Framework, { root, directory }: Repository): void {
  if (!reporter) return;
  const [name, install] = reporter;
  const isPackage = ancestry(directory).some((folder) =>
    existsSync(join(root, folder, 'node_modules', name)),
  );
  if (isPackage || which.sync(name, { nothrow: true })) return;
  throw new InputError({
    problem: `These tests need ${name} to report as JUnit XML, and it is not installed.`,
    remedy: `Run \`${install}\`, or give a command of your own with --command.`,
  });
}

async function joinedText(tree: Tree, paths: string[]): Promise<string> {
  return [...(await readTexts(tree, paths)).values()].join('\n');
}
