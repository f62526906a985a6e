// A stand-in for the client, for tests whose subject is something else: it starts in a tenth of the time. It follows
// the same scripts, but runs no command and knows no API error. Whatever has a made-up key, as the sandbox's proof
// and a rehearsal do, still goes to the real client.
import { existsSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { inject } from 'vitest';
import { hashValue } from '../../core/hash.ts';
import { shellQuote } from '../../core/text.ts';
import manifest from '../../package.json' with { type: 'json' };
import { makeFolder } from './folders.ts';
import { PREVIOUS_CLIENT, PREVIOUS_CLIENT_VERSION } from './previous-client.ts';
import { CURRENT_CLIENT } from './user.ts';

const SESSION = join(import.meta.dirname, 'light-session.cjs');

export function lightClient(version: string, real = CURRENT_CLIENT): string {
  const path = join(inject('root'), `light-${hashValue([version, real]).slice(0, 8)}`);
  const claude = `#!/bin/sh
case "$ANTHROPIC_API_KEY $*" in
  *" --version") echo '${version} (Claude Code)' ;;
  " --restricted auth status"*) echo '{ "loggedIn": true, "authMethod": "claude.ai" }' ;;
  " --restricted --model "*) exec ${shellQuote(process.execPath)} ${shellQuote(SESSION)} ${version} "$@" ;;
  *) exec ${shellQuote(real)} "$@" ;;
esac
`;
  if (!existsSync(path)) renameSync(join(makeFolder({ claude }), 'claude'), path);
  return path;
}

export const LIGHT_CLIENT = lightClient(manifest.devDependencies['@anthropic-ai/claude-code']);
export const PREVIOUS_LIGHT_CLIENT = lightClient(PREVIOUS_CLIENT_VERSION, PREVIOUS_CLIENT);
