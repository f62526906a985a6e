import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { InputError } from '../../../core/errors.ts';
import { parseSetupFile, SetupFile } from '../../../core/tasks/making/setup-file.ts';
import { isSetupFile } from '../../../core/tasks/own-files.ts';
import { layoutOf, type Layout } from '../../../core/tasks/paths.ts';
import { RUNNER_NAMES } from '../../../core/tasks/runner-names.ts';
import { readUserText } from '../../system/files.ts';
import { openRepository, resolveCommit, type Repository } from '../../system/git.ts';
import { projectTree } from '../commit-tree.ts';
import { RUNNERS } from '../runners/index.ts';
import { refuseTwinNames, type Tree } from '../tree.ts';
import { detectEmptyFolders, detectSetup } from './detect.ts';

const SETUP_FILES = ['tasks/calibrate.yaml', 'tasks/setup.yaml'];

/** From the project folder: tasks/setup.yaml, unless that is some other tool's. */
export function setupFileOf(projectDir: string): string {
  if (statSync(join(projectDir, 'tasks'), { throwIfNoEntry: false })?.isFile()) {
    throw new InputError({
      problem: `${join(projectDir, 'tasks')} is a file, and tasks are kept in a folder of that name.`,
      remedy: 'Rename it, or name another project folder with -C.',
    });
  }
  const isOurs = (file: string) =>
    isPresent(file) && isSetupFile(readFileSync(join(projectDir, file), 'utf8').replace(/[\0\uFFFD]/g, ''));
  const isPresent = (file: string) => existsSync(join(projectDir, file));
  const file = SETUP_FILES.find(isOurs) ?? SETUP_FILES.findLast((each) => !isPresent(each));
  if (file) return file;
  throw new InputError({
    problem: `Neither ${SETUP_FILES.join(' nor ')} names a test runner.`,
    remedy: 'Rename one of them, then run `calibrate init`.',
  });
}

/** What the command line says about the runner, which goes before the setup file and detection. */
export const RunnerChoice = z.object({
  runner: z.enum(RUNNER_NAMES).optional(),
  command: z.string().optional(),
});
export type RunnerChoice = z.infer<typeof RunnerChoice>;

/** A repository that tasks are made from, as of its newest commit. Uncommitted work plays no part. */
export interface Project {
  /** Its `directory` is where the tests run. */
  repository: Repository;
  head: string;
  tree: Tree;
  layout: Layout;
  setup: SetupFile;
  /** No file holds the set-up, so it may still be changed. */
  isDetected: boolean;
  /** From the project folder. It need not exist. */
  setupFile: string;
  testPatterns: string[];
}

export async function openProject(
  projectDir: string,
  choice: RunnerChoice,
  { afresh = false } = {},
): Promise<Project> {
  const opened = await openRepository(projectDir);
  const head = await resolveCommit(opened, 'HEAD');
  if (!head) {
    throw new InputError({
      problem: `${opened.root} has no commits, and tasks are made from committed files.`,
      remedy: 'Commit your source and its tests.',
    });
  }
  const tree = await projectTree(opened, head);
  refuseTwinNames(tree.files.keys(), opened.root);
  const setupFile = setupFileOf(projectDir);
  const saved = afresh ? undefined : savedSetup(join(projectDir, setupFile));
  const setup = chosenSetup(saved, choice) ?? (await detectSetup(opened, tree));
  const repository = { ...opened, directory: join(opened.directory, setup?.directory ?? '') };
  const testPatterns = setup ? (setup.tests ?? RUNNERS[setup.runner].usualTests) : [];
  const layout = setup && layoutOf(regularFiles(tree), repository.directory, testPatterns);
  if (layout?.tests.length && setup) {
    const empty_folders = setup.empty_folders ?? (await detectEmptyFolders(repository, tree, projectDir));
    return {
      repository,
      head,
      tree,
      layout,
      setup: { ...setup, empty_folders },
      isDetected: !saved,
      setupFile,
      testPatterns,
    };
  }
  throw new InputError(
    setup
      ? {
          problem: `No tests were found: no committed file in ${projectDir} matches ${testPatterns.join(' or ')}.`,
          remedy: `Commit some tests, or give their patterns as "tests" in ${setupFile}.`,
        }
      : {
          problem: `No tests were found among the committed files of ${projectDir}, or none of a known runner.`,
          remedy:
            'Commit some tests, name one package of a monorepo with -C, or say how to run them with --runner or --command.',
        },
  );
}

export function regularFiles({ files }: Tree): string[] {
  return [...files.keys()].filter((path) => files.get(path) !== 'link');
}

function savedSetup(file: string): SetupFile | undefined {
  return existsSync(file) ? parseSetupFile(readUserText(file), file) : undefined;
}

function chosenSetup(saved: SetupFile | undefined, { runner, command }: RunnerChoice): SetupFile | undefined {
  if (!runner && command === undefined) return saved;
  const sameRunner =
    saved?.runner === (runner ?? 'junit')
      ? saved
      : { ...saved, command: undefined, options: undefined, env: undefined, tests: undefined };
  const chosen = SetupFile.safeParse({
    ...sameRunner,
    runner: runner ?? 'junit',
    ...(command && { command }),
  });
  if (chosen.success) return chosen.data;
  throw new InputError({
    problem: `${chosen.error.issues[0]?.message}.`,
    remedy: 'Check --runner and --command.',
  });
}
