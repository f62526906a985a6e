import { existsSync } from 'node:fs';
import { parseDocument } from 'yaml';
import * as z from 'zod';
import { FORMAT } from '../../core/input/format.ts';
import { openYaml } from '../../core/input/yaml-file.ts';
import { MAX_JOBS } from '../../core/run/run.ts';
import { readUserText, writeAtomic } from './files.ts';
import { configPath } from './paths.ts';

const Price = z.number().positive();

const UserSettings = z.strictObject({
  format: z.literal(FORMAT).default(FORMAT),
  /** How long an attestation stays good. */
  attestation_days: z.int().min(1).max(366).default(30),
  /** What scheduled runs may spend on this machine in any seven days. */
  scheduled_trials_per_week: z.int().min(0).default(20),
  /** Paid trials at a time, over all of this user's runs. */
  jobs: z.int().min(1).max(MAX_JOBS).default(1),
  /** A shell command. It finds the notification in its environment. */
  notify_command: z.string().trim().min(1).optional(),
  /** A shell command that prints a login token, for a service that cannot open the keychain. */
  token_command: z.string().trim().min(1).optional(),
  /** By model, in dollars for a million tokens, for an agent that reports no cost. They outrank the built-in ones. */
  prices: z
    .record(
      z.string().trim().toLowerCase(),
      z.strictObject({
        input: Price,
        cached_input: Price.optional(),
        cache_write: Price.optional(),
        output: Price,
      }),
    )
    .optional(),
  /** This machine's name, when no `--machine` gives one. */
  machine: z.string().trim().min(1).optional(),
});
export type UserSettings = z.output<typeof UserSettings>;

export const settingsPath = () => configPath('settings.yaml');

/** Read afresh on every call, so that a running worker follows an edit. */
export function readUserSettings(): UserSettings {
  const path = settingsPath();
  if (!existsSync(path)) return UserSettings.parse({});
  // A file that holds only comments has no keys, and means the defaults.
  return openYaml(readUserText(path), path).read(UserSettings.nullable()) ?? UserSettings.parse({});
}

/** Keeps the file's other keys and its comments. */
export function setUserSetting(key: keyof UserSettings, value: string): void {
  readUserSettings(); // A file with a fault is refused by name, and not overwritten.
  const document = parseDocument(existsSync(settingsPath()) ? readUserText(settingsPath()) : '');
  document.set(key, value);
  writeAtomic(settingsPath(), document.toString());
}
