import type { Site } from '../site.ts';
import { createChecker } from './checker.ts';
import { readDefinition } from './definition.ts';
import { gatherMaterials } from './materials.ts';
import { proveFully, type Findings } from './proof.ts';

/** Proves the task in a folder, or throws why not. An ungraded task has nothing to prove. */
export async function checkTask(dir: string, site: Site, signal?: AbortSignal): Promise<Findings | null> {
  const definition = await readDefinition(dir);
  const { task, spec } = definition;
  const materials = await gatherMaterials(definition);
  return spec && proveFully(createChecker(task.name, spec, materials, site), signal);
}
