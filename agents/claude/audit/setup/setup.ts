import { existsSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { globSync } from 'tinyglobby';
import * as z from 'zod';
import { explain, messageOf } from '../../../../core/errors.ts';
import { isMapping } from '../../../../core/input/tidy.ts';
import { MEGABYTE, readUserText } from '../../../../host/system/files.ts';
import { claudeConfigDir } from '../../paths.ts';
import type { Scope } from '../hooks.ts';

const optional = <Schema extends z.ZodType>(schema: Schema) => schema.optional().catch(undefined);

const Settings = z.object({
  hooks: z.unknown().optional(),
  env: optional(z.record(z.string(), z.coerce.string())),
  enabledPlugins: optional(z.record(z.string(), z.unknown())),
  skillOverrides: optional(z.record(z.string(), z.string())),
  disableAllHooks: optional(z.boolean()),
  allowManagedHooksOnly: optional(z.boolean()),
  cleanupPeriodDays: optional(z.number()),
});
type Settings = z.infer<typeof Settings>;

/** The user's Claude Code configuration, as a session in one project would find it. */
export interface Setup {
  /** Null to leave out everything that belongs to a project. */
  projectDir: string | null;
  /** From the weakest to the strongest. */
  layers: { scope: Scope; file: string; settings: Settings }[];
  merged: Settings;
  /** What could not be read. One bad file does not end an audit. */
  problems: string[];
}

/** Where an administrator puts settings for every user of the machine. */
function managedDir(): string {
  const usual =
    process.platform === 'darwin' ? '/Library/Application Support/ClaudeCode' : '/etc/claude-code';
  return process.env['CALIBRATE_MANAGED_DIR'] || usual;
}

export function readSetup(projectDir: string | null): Setup {
  const problems: string[] = [];
  const files: [Scope, string][] = [['user', join(claudeConfigDir(), 'settings.json')]];
  if (projectDir !== null) {
    files.push(['project', join(projectDir, '.claude', 'settings.json')]);
    files.push(['local', join(projectDir, '.claude', 'settings.local.json')]);
  }
  const dropIns = globSync('*.json', { cwd: join(managedDir(), 'managed-settings.d'), absolute: true });
  for (const file of [join(managedDir(), 'managed-settings.json'), ...dropIns.sort()])
    files.push(['managed', file]);
  // In the home folder, the project's settings are the user's.
  const layers = distinctFiles(files, ([, file]) => file).map(([scope, file]) => ({
    scope,
    file,
    settings: Settings.parse(readMapping(file, problems) ?? {}),
  }));
  const merged: Record<string, unknown> = {};
  for (const [key, value] of layers.flatMap(({ settings }) => Object.entries(settings)))
    merged[key] = isMapping(value) ? { ...Object(merged[key]), ...value } : (value ?? merged[key]);
  return { projectDir, layers, merged: Settings.parse(merged), problems };
}

/** The items whose files exist, each file once however it is reached. */
export function distinctFiles<Item>(items: Item[], fileOf: (item: Item) => string): Item[] {
  const seen = new Set<string>();
  return items.filter((item) => {
    const real = existsSync(fileOf(item)) ? realpathSync.native(fileOf(item)) : undefined;
    return real !== undefined && !seen.has(real) && seen.add(real);
  });
}

export function readText(file: string, problems: string[]): string | undefined {
  try {
    return existsSync(file) ? readUserText(file, 4 * MEGABYTE) : undefined;
  } catch (error) {
    problems.push(`A file is not counted. ${explain(error).message}`);
    return undefined;
  }
}

export function readMapping(file: string, problems: string[]): Record<string, unknown> | undefined {
  const text = readText(file, problems);
  if (!text?.trim()) return undefined;
  try {
    return z.record(z.string(), z.unknown()).parse(JSON.parse(text));
  } catch (error) {
    const fault = error instanceof SyntaxError ? messageOf(error) : 'it is not an object';
    problems.push(
      `${file} is not valid JSON (${fault}). Claude Code ignores all of it, and so does this audit. Mend it and audit again.`,
    );
    return undefined;
  }
}
