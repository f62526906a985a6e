// The environments that a client is started with.
import { inheritedEnvironment, pickVariables } from '../../shared/environment.ts';
import { PASSED_THROUGH } from '../account/routes.ts';
import { loginToken } from '../account/token.ts';

type Environment = Record<string, string>;

export const SECRET_VARIABLES = ['CLAUDE_CODE_OAUTH_TOKEN', 'ANTHROPIC_API_KEY'];

function baseEnvironment(): Environment {
  return {
    ...inheritedEnvironment(),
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
  const token = loginToken();
  return {
    ...baseEnvironment(),
    ...pickVariables(PASSED_THROUGH),
    ...(token && { CLAUDE_CODE_OAUTH_TOKEN: token }),
  };
}

/** With a folder of its own and no token, the client has no login that could pay in the key's place. */
export function meteredEnvironment(configDir: string): Environment {
  const passed = PASSED_THROUGH.filter((name) => !SECRET_VARIABLES.includes(name));
  return { ...baseEnvironment(), ...pickVariables(passed), CLAUDE_CONFIG_DIR: configDir };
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

/** Hooks that the client calls back on its own input and output. They run though all other hooks are turned off. */
export interface Callbacks {
  /** For the `initialize` request. */
  hooks: object;
  /** The line to send back, if this line of the client's is such a call. */
  answer(line: string): string | undefined;
}

export interface Invocation {
  command: string[];
  cwd: string;
  env: Record<string, string>;
  callbacks?: Callbacks;
}
