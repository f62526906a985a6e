import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import { InputError } from '../../core/errors.ts';
import { openYaml } from '../../core/input/yaml-file.ts';
import { Name } from '../../core/names.ts';
import { foldName } from '../../host/run/experiments.ts';
import { listFolder, readUserText, writeJson } from '../../host/system/files.ts';
import { Profile, type Fingerprint } from './profile.ts';

/** Profiles lie beside the experiments, where they can be committed and shared. */
function profilePath(projectDir: string, name: string): string {
  const folded = Name.safeParse(foldName(name));
  if (folded.success) return join(projectDir, 'profiles', `${folded.data}.json`);
  throw new InputError({
    problem: `"${name}" cannot name a profile.`,
    remedy: `${folded.error.issues[0]?.message}.`,
  });
}

/** Each profile's file by name. */
export function listProfiles(projectDir: string): Map<string, string> {
  const folder = join(projectDir, 'profiles');
  const files = listFolder(folder).filter((file) => /^[^.].*\.json$/i.test(file));
  return new Map(files.map((file) => [foldName(file.replace(/\.json$/i, '')), join(folder, file)]));
}

export function readProfile(projectDir: string, name: string): Profile {
  const known = listProfiles(projectDir);
  const path = known.get(foldName(name));
  if (path) return openYaml(readUserText(path), path).read(Profile);
  throw new InputError({
    problem: `There is no profile "${name}". The profiles here are: ${[...known.keys()].join(', ') || 'none'}.`,
    remedy: 'Save one with `calibrate profile save NAME`.',
  });
}

/** Gives the file's path. */
export function saveProfile(
  projectDir: string,
  name: string,
  fingerprint: Fingerprint,
  replace: boolean,
): string {
  const path = listProfiles(projectDir).get(foldName(name)) ?? profilePath(projectDir, name);
  if (lstatSync(path, { throwIfNoEntry: false }) && !replace) {
    throw new InputError({
      problem: `${path} exists already.`,
      remedy: 'Choose another name, or add --force to replace it.',
    });
  }
  writeJson(path, { format: 1, ...fingerprint } satisfies Profile);
  return path;
}
