import type { Sandbox } from '../system/sandbox/folders.ts';
import { createChecker, type Checker } from './checker.ts';
import { readDefinition } from './definition.ts';
import { loadTask } from './find.ts';
import { gatherMaterials } from './materials.ts';
import { proveFully, type Findings } from './proof.ts';

/** Proves the task in a folder, or throws why not. An ungraded task has nothing to prove. */
export async function checkTask(
  dir: string,
  sandbox: Sandbox,
  signal?: AbortSignal,
): Promise<Findings | null> {
  await loadTask(dir);
  const checker = await openChecker(dir, sandbox);
  return checker && proveFully(checker, signal);
}

export async function openChecker(dir: string, sandbox: Sandbox): Promise<Checker | null> {
  const definition = await readDefinition(dir);
  const { task, spec } = definition;
  return spec && createChecker(task, spec, await gatherMaterials(definition, sandbox.projectDir), sandbox);
}
