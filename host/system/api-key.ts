// The stored API key. Only a process whose own command said `--metered` can hand it to a client, so no worker can
// spend it, whatever it is asked and whatever a run's files say.
import { configPath } from './paths.ts';

export const apiKeyPath = () => configPath('api-key');

let isUnlocked = false;

export function unlockApiKey(): void {
  isUnlocked = true;
}

export const isApiKeyUnlocked = () => isUnlocked;
