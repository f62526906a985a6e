import { existsSync, readFileSync, statSync } from 'node:fs';
import type { Cause } from '../../../core/errors.ts';
import { shellQuote } from '../../../core/text.ts';
import { apiKeyPath, isApiKeyUnlocked } from '../../../host/system/api-key.ts';
import { STORE_KEY } from './routes.ts';

/**
 * The client's `apiKeyHelper`. In its environment the key would reach every hook. The free check of `doctor`
 * gets a stand-in, which shows the same route.
 */
export const keyHelper = () =>
  isApiKeyUnlocked() ? `command -p cat ${shellQuote(apiKeyPath())}` : 'echo no-key';

export function storedKeyCauses(): Cause[] {
  const path = apiKeyPath();
  if (!existsSync(path)) return [{ problem: 'No API key is stored.', remedy: STORE_KEY }];
  if (statSync(path).mode & 0o077)
    return [{ problem: `Others can read the key in ${path}.`, remedy: `Run: chmod 600 ${shellQuote(path)}` }];
  return [];
}

/** Why this process may not spend the key now. */
export function spendingKeyCauses(): Cause[] {
  if (isApiKeyUnlocked()) return storedKeyCauses();
  return [
    {
      problem: 'This run spends real money on an API key, and this process was not asked to.',
      remedy: 'Resume it by hand, with `calibrate run` and --metered.',
    },
  ];
}

/** Takes the key out of a text, in case a proxy's error or a hook quotes it. */
export function keyRemover(): (text: string) => string {
  const key = isApiKeyUnlocked() ? readFileSync(apiKeyPath(), 'utf8').trim() : '';
  return (text) => (key ? text.replaceAll(key, '(the API key)') : text);
}
