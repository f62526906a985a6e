import { existsSync, readFileSync, statSync } from 'node:fs';
import { PASSED_THROUGH } from '../../core/access/routes.ts';
import { ExplainedError } from '../../core/errors.ts';
import { shellQuote } from '../../core/text.ts';
import { configPath } from '../paths.ts';

type Environment = Record<string, string>;

/** USER finds the login in the macOS keychain. */
const INHERITED = ['HOME', 'USER', 'LOGNAME', 'PATH', 'LANG', 'LC_ALL', 'LC_CTYPE', 'TMPDIR', 'TZ'];

export const SECRET_VARIABLES = ['CLAUDE_CODE_OAUTH_TOKEN', 'ANTHROPIC_API_KEY'];

export const tokenPath = () => configPath('oauth-token');

export function baseEnvironment(): Environment {
  return {
    ...pick(INHERITED),
    CLAUDE_CODE_SKIP_PROMPT_HISTORY: '1',
    // No background model calls, and no upgrade in mid-run.
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
    DISABLE_AUTOUPDATER: '1',
    // Says when a turn that a background command set off has ended too.
    CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS: '1',
    // The default of ten would spend three minutes of a trial's time limit on an outage.
    CLAUDE_CODE_MAX_RETRIES: '4',
  };
}

/** The allow-list for a client that uses the user's login. */
export function loginEnvironment(): Environment {
  return { ...baseEnvironment(), ...storedToken(), ...pick(PASSED_THROUGH) };
}

/** A throwaway home, a made-up key and no way out but the scripted API. */
export function scriptedEnvironment(apiUrl: string, home: string): Environment {
  return {
    ...baseEnvironment(),
    HOME: home,
    // A folder of its own also keeps the client away from the keychain's login.
    CLAUDE_CONFIG_DIR: `${home}/.claude`,
    ANTHROPIC_API_KEY: 'made-up-key',
    ANTHROPIC_BASE_URL: apiUrl,
    HTTPS_PROXY: apiUrl,
    NO_PROXY: '127.0.0.1',
  };
}

function storedToken(): Environment {
  const path = tokenPath();
  if (!existsSync(path)) return {};
  if (statSync(path).mode & 0o077) {
    throw new ExplainedError({
      problem: `Others can read the token in ${path}.`,
      remedy: `Run: chmod 600 ${shellQuote(path)}`,
    });
  }
  return { CLAUDE_CODE_OAUTH_TOKEN: readFileSync(path, 'utf8').trim() };
}

function pick(names: string[]): Environment {
  return Object.fromEntries(names.flatMap((name) => (process.env[name] ? [[name, process.env[name]]] : [])));
}
