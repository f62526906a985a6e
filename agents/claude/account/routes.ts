import * as z from 'zod';
import type { Cause } from '../../../core/errors.ts';

export const NAME_TOKEN_COMMAND =
  'Put a token from `claude setup-token` in CLAUDE_CODE_OAUTH_TOKEN, or keep it yourself and name a command that prints it: `calibrate attest --token-command COMMAND`.';
export const SIGN_IN = `Run \`claude auth login\` with your subscription. Under launchd or ssh the keychain may be locked. ${NAME_TOKEN_COMMAND}`;
export const STORE_KEY =
  'Copy a key from the Claude Console, then run: pbpaste | calibrate attest --api-key-stdin';

export const AuthStatus = z.object({
  loggedIn: z.boolean(),
  authMethod: z.string().nullish(),
  apiProvider: z.string().nullish(),
  apiKeySource: z.string().nullish(),
});

/** `auth status` exits 0 for any credential, and only its text form shows a base URL or a token's source. */
export function loginCauses(status: z.infer<typeof AuthStatus> | undefined, text: string): Cause[] {
  if (!status)
    return [
      {
        problem: '`claude auth status` gave no readable answer.',
        remedy: 'Run it yourself, and reinstall Claude Code if it fails.',
      },
    ];
  if (!status.loggedIn) return [{ problem: 'Claude Code is not signed in.', remedy: SIGN_IN }];

  const subscription =
    status.authMethod === 'claude.ai' ||
    (status.authMethod === 'oauth_token' && text.includes('CLAUDE_CODE_OAUTH_TOKEN'));
  const causes: Cause[] = [];
  if (!subscription || status.apiKeySource || (status.apiProvider ?? 'firstParty') !== 'firstParty') {
    causes.push(meteredLogin([status.authMethod, status.apiKeySource]));
  }
  if (/base URL:/i.test(text)) {
    causes.push({
      problem: 'Claude Code has a base URL of its own, which could be metered.',
      remedy: 'Remove it; `claude auth status --text` shows it.',
    });
  }
  return causes;
}

export function meteredLogin(signs: (string | null | undefined)[]): Cause {
  return {
    problem: `Claude Code would not use a subscription login but an API key or another metered route (${signs.filter(Boolean).join(', ')}).`,
    remedy: 'Remove that credential, then run `claude auth login` with your subscription.',
  };
}

type Variables = Record<string, unknown>;

const METERED = [
  'ANTHROPIC_API_KEY',
  'ANTHROPIC_AUTH_TOKEN',
  'ANTHROPIC_AWS_API_KEY',
  'ANTHROPIC_FOUNDRY_API_KEY',
  'ANTHROPIC_FOUNDRY_AUTH_TOKEN',
  'AWS_BEARER_TOKEN_BEDROCK',
  'ANTHROPIC_BASE_URL',
  'ANTHROPIC_PROFILE',
];
const PROVIDER_SWITCHES = ['ANTHROPIC_AWS', 'BEDROCK', 'FOUNDRY', 'MANTLE', 'VERTEX'].map(
  (name) => `CLAUDE_CODE_USE_${name}`,
);

/** The child's allow-list drops these from a shell, but the client reads its own files for itself. */
const METERED_FROM_FILES = ['ANTHROPIC_CUSTOM_HEADERS', 'ANTHROPIC_FEDERATION_RULE_ID', 'CLAUDE_CODE_SIMPLE'];
const REWRITING_FROM_FILES = [
  'CLAUDE_CODE_EXTRA_BODY',
  'CLAUDE_CODE_DISABLE_THINKING',
  'CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS',
  'MAX_THINKING_TOKENS',
];

/** They may change the route or the account, so they pass through and are recorded by name. */
export const PASSED_THROUGH = [
  'HTTPS_PROXY',
  'https_proxy',
  'NO_PROXY',
  'no_proxy',
  'NODE_EXTRA_CA_CERTS',
  'SSL_CERT_FILE',
  'SSL_CERT_DIR',
  'CLAUDE_CODE_CLIENT_CERT',
  'CLAUDE_CODE_CLIENT_KEY',
  'CLAUDE_CONFIG_DIR',
  'CLAUDE_CODE_OAUTH_TOKEN',
];

/** `file` is where an `env` block was found; without it the variables are the shell's. Values are never quoted. */
export function routeCauses(variables: Variables, file?: string): Cause[] {
  const text = (name: string) =>
    typeof variables[name] === 'object' ? '' : String((variables[name] as string | undefined) ?? '');
  const set = (names: string[]) => names.filter((name) => text(name) !== '');
  const cause = (effect: string) => (name: string) => ({
    problem: `${name} is set${file ? ` in ${file}` : ''}, and ${effect}.`,
    remedy: file ? 'Remove it from that env block.' : `Run: unset ${name}`,
  });
  const metered = [
    ...set([...METERED, ...(file ? METERED_FROM_FILES : [])]),
    ...PROVIDER_SWITCHES.filter((name) => /^(1|true|yes|on)$/i.test(text(name).trim())),
  ];
  return [
    ...metered.map(cause('could send calls down a metered route')),
    ...set(['CLAUDE_CODE_EFFORT_LEVEL', ...(file ? REWRITING_FROM_FILES : [])]).map(
      cause('would override the effort under test'),
    ),
  ];
}
