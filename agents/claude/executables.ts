import { realpathSync, statSync } from 'node:fs';
import { MEGABYTE } from '../../host/system/files.ts';
import { Executables } from '../shared/executables.ts';

/** Anything smaller is a wrapper, which may not work from another folder. */
const SMALLEST_CLIENT_BYTES = 20 * MEGABYTE;

const npmPackage = '@anthropic-ai/claude-code';

export const executables = new Executables({
  agent: 'claude',
  npmPackage,
  filesOf: (path) => (statSync(path).size < SMALLEST_CLIENT_BYTES ? undefined : realpathSync(path)),
  howToKeep: (version) =>
    `To get an old one now, run \`npm install --prefix /tmp/old-claude ${npmPackage}@${version}\`, then \`calibrate changes --keep /tmp/old-claude/node_modules/.bin/claude\`.`,
});
