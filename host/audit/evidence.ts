import { existsSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import type { Audit } from '../../core/audit/audit.ts';
import type { Evidence } from '../../core/audit/claims/check.ts';
import { claudeConfigDir, resolveUserPath } from '../paths.ts';

/** What claims can be checked against when `audit` is of this machine alone. */
export function localEvidence(audit: Audit, thisMachine: string): Evidence {
  const project = audit.project ?? homedir();
  const loaded = new Set(audit.context.files.map(({ path }) => realpathSync.native(path)));
  // A hand audit often gives a bare name, or a path from one of Claude Code's folders.
  const folders = [join(project, '.claude'), claudeConfigDir()].flatMap((folder) => [
    folder,
    join(folder, 'hooks'),
  ]);
  return {
    summaryFor: (machine = thisMachine) =>
      machine === thisMachine
        ? audit
        : `This audit is of ${thisMachine} alone. Add --on to ask other machines.`,
    local: {
      audit,
      locate(name) {
        const known = [
          ...audit.context.files.map(({ path }) => path),
          ...audit.context.searched_only.map(({ path }) => path),
        ];
        const tried = [...new Set([project, ...folders].map((folder) => resolveUserPath(folder, name)))];
        const found = [...tried, ...known.filter((path) => path.endsWith(`/${name}`))].find((path) =>
          existsSync(path),
        );
        return { tried, found, loaded: found !== undefined && loaded.has(realpathSync.native(found)) };
      },
    },
  };
}
