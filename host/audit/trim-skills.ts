import { readFileSync, realpathSync } from 'node:fs';
import { isWorthTrimming, trimSkill, type TrimmedSkill } from '../../core/audit/trim-skills.ts';
import { listPlugins } from './plugins.ts';
import { readSetup } from './setup.ts';
import { listSkills } from './skills.ts';

/** Patches for the user's and the project's skills. Nothing is written. */
export function planSkillTrims(projectDir: string): TrimmedSkill[] {
  const setup = readSetup(projectDir);
  return listSkills(setup, listPlugins(setup))
    .filter(isWorthTrimming)
    .flatMap(({ path, estimated_tokens }) => {
      // patch refuses links, and must find the very bytes that were saved, line endings included.
      const real = realpathSync(path);
      return trimSkill(real, readFileSync(real, 'utf8'), estimated_tokens) ?? [];
    });
}
