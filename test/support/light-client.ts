// A stand-in for the client, for tests whose subject is something else: it starts in a tenth of the time. It follows
// the same scripts, but runs no command and knows no API error. What it has no answer to goes to the real client.
import { existsSync, renameSync } from 'node:fs';
import { basename, join } from 'node:path';
import { inject } from 'vitest';
import { hashValue } from '../../core/hash.ts';
import { shellQuote } from '../../core/text.ts';
import manifest from '../../package.json' with { type: 'json' };
import { makeFolder } from './folders.ts';
import { PREVIOUS_CLIENT, PREVIOUS_CLIENT_VERSION } from './previous-client.ts';
import { CURRENT_CLIENT } from './user.ts';

const SESSION = join(import.meta.dirname, 'light-session.cjs');
const CURRENT_VERSION = manifest.devDependencies['@anthropic-ai/claude-code'];

export function lightClient(version: string, real = CURRENT_CLIENT, { realTrials = false } = {}): string {
  const path = join(inject('root'), `light-${hashValue([version, real, realTrials]).slice(0, 8)}`);
  const toLight = `exec ${shellQuote(process.execPath)} ${shellQuote(SESSION)} ${version} "$@"`;
  const toReal = `exec ${shellQuote(real)} "$@"`;
  // A handshake and a snapshot are allowed one turn, and a proof four.
  const claude = `#!/bin/sh
case " $*" in
  *" --version") echo '${version} (Claude Code)' ;;
  " --restricted auth status"*) echo '{ "loggedIn": true, "authMethod": "claude.ai" }' ;;
  " --restricted --strict-mcp-config --no-session-persistence "*) ;;
  *'"apiKeyHelper":'*) ${toReal} ;;
  " --restricted --model "*" --max-turns "[14]" "*) ${toLight} ;;
  " --restricted --model "*) ${realTrials ? toReal : toLight} ;;
  *) ${toReal} ;;
esac
`;
  if (!existsSync(path)) renameSync(join(makeFolder({ claude }), 'claude'), path);
  return path;
}

export const isLightClient = (path: string) => basename(path).startsWith('light-');

export const LIGHT_CLIENT = lightClient(CURRENT_VERSION);
export const PREVIOUS_LIGHT_CLIENT = lightClient(PREVIOUS_CLIENT_VERSION, PREVIOUS_CLIENT);

/** For tests of what the real client does in a trial. Only the checks before the first one go to the stand-in. */
export const REAL_IN_TRIALS = lightClient(CURRENT_VERSION, CURRENT_CLIENT, { realTrials: true });
export const PREVIOUS_REAL_IN_TRIALS = lightClient(PREVIOUS_CLIENT_VERSION, PREVIOUS_CLIENT, {
  realTrials: true,
});
