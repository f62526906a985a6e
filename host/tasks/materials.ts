import { InputError, type Cause } from '../../core/errors.ts';
import { applyBreaks, type Texts } from '../../core/tasks/breaks.ts';
import { editableMatcher } from '../../core/tasks/paths.ts';
import type { TaskSpec } from '../../core/tasks/task-file.ts';
import { openRepository } from '../system/git.ts';
import { isWithin } from '../system/paths.ts';
import { commitTree } from './commit-tree.ts';
import type { Definition } from './definition.ts';
import { readTexts, withContents, type Tree } from './tree.ts';

/** A task's trees, checked against its task.yaml. Nothing is on disk yet. */
export interface Materials {
  clean: Tree;
  broken: Tree;
  hidden: Tree;
  isEditable: (path: string) => boolean;
  /** The clean text of each editable file that the break changes or removes. */
  fix: Map<string, string>;
  /** The same files as the break leaves them. */
  brokenTexts: Texts;
}

export async function gatherMaterials(definition: Definition, projectDir: string): Promise<Materials> {
  const { spec, breaks, hidden } = definition;
  const clean = spec?.commit
    ? await commitTree(await openRepository(projectDir), spec.commit, spec.directory)
    : definition.clean;
  const isEditable = spec ? editableMatcher(spec) : () => false;
  const faults = spec ? layoutFaults(definition, spec, clean, isEditable) : [];
  if (faults.length > 0) throw new InputError(...faults);

  const touched = breaks.map(({ file }) => file);
  const cleanTexts = await readTexts(clean, touched);
  const brokenTexts = applyBreaks(cleanTexts, breaks);
  const fix = new Map<string, string>();
  for (const [path, text] of cleanTexts) if (text !== null && isEditable(path)) fix.set(path, text);
  return { clean, broken: withContents(clean, brokenTexts), hidden, isEditable, fix, brokenTexts };
}

function layoutFaults(
  { locate, breaks, hidden }: Definition,
  spec: TaskSpec,
  clean: Tree,
  isEditable: (path: string) => boolean,
): Cause[] {
  const faults: Cause[] = [];
  const fault = (where: string, problem: string, remedy: string) =>
    faults.push({ problem: `${where}: ${problem}.`, remedy });
  for (const path of spec.tests) {
    if ((clean.files.get(path) ?? 'link') === 'link')
      fault(locate('tests'), `the clean tree has no file ${path}`, 'List each test file by its exact path.');
    else if (!isWithin(spec.directory, path))
      fault(locate('tests'), `${path} lies outside "directory"`, "Give paths from the tree's top.");
    if (spec.editable.includes(path))
      fault(locate('editable'), `${path} is a test`, 'Take it out of "editable".');
  }
  for (const { file, from, where } of breaks) {
    // A patch may also take back notes, such as a changelog's, that would give the repair away.
    if (spec.tests.includes(file) || (from !== null && !isEditable(file)))
      fault(where, `${file} is not editable, so the break cannot be repaired`, 'Break an editable file.');
  }
  for (const path of hidden.files.keys()) {
    if (spec.tests.includes(path) || (clean.files.has(path) && isEditable(path)))
      fault(locate('tests'), `hidden/${path} would replace the file of that name`, 'Rename it.');
  }
  return faults;
}
