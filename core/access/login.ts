import * as z from 'zod';
import type { Cause } from '../errors.ts';

export const SIGN_IN =
  'Run `claude auth login` with your subscription. Under launchd or ssh the keychain may be locked: ' +
  'run `claude setup-token` and give the token to `calibrate attest --token-stdin`, which keeps it in a file that only you can read.';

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
