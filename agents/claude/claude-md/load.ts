import { existsSync, realpathSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, relative } from 'node:path';
import { InputError } from '../../../core/errors.ts';
import { Arm, type ArmSpec } from '../../../core/experiment/arm.ts';
import { hashValue } from '../../../core/hash.ts';
import { MEGABYTE, readUserText } from '../../../host/system/files.ts';
import { isWithin, resolveUserPath } from '../../../host/system/paths.ts';
import { claudeConfigDir } from '../paths.ts';
import { composeClaudeMd, visibleText, type MemoryFile } from './compose.ts';

/** Claude Code imports text only. */
const NOT_TEXT = /\.(png|jpe?g|gif|webp|ico|pdf|zip|gz|tar|mp[34]|mov|docx?|xlsx?|pptx?)$/i;

/** Some 30,000 tokens on every turn. Parsing Markdown takes time that grows faster than its size. */
const MAX_FILE_BYTES = MEGABYTE / 8;

/** The text that an arm's model is given. The user's files are only read. */
export function loadClaudeMd(spec: { source: string; drop: string[] }, projectDir: string): string {
  const path = resolveUserPath(projectDir, nameSource(spec.source, projectDir));
  const file = openFile(path);
  if (visibleText(file.text).trim() === '') {
    throw new InputError({
      problem: `${path} is empty.`,
      remedy: 'Name a CLAUDE.md that has instructions in it, or leave claude_md out of that arm.',
    });
  }
  return composeClaudeMd(file, spec.drop, openImport);
}

/** A source as the user would write it, so that a report says which file `auto` found. */
export function nameSource(source: string, projectDir: string): string {
  if (source.trim().toLowerCase() !== 'auto') return source.trim();
  const path = usersOwn(projectDir);
  if (isWithin(projectDir, path)) return relative(projectDir, path);
  return isWithin(homedir(), path) ? join('~', relative(homedir(), path)) : path;
}

/** A mention that names no text file, such as a package or a person, stays plain text. */
function locateImport(mention: string, fromFile: string): string | undefined {
  const path = resolveUserPath(dirname(fromFile), mention);
  return existsSync(path) && statSync(path).isFile() && !NOT_TEXT.test(path) ? path : undefined;
}

export function openImport(mention: string, from: MemoryFile): MemoryFile | undefined {
  const path = locateImport(mention, from.path);
  return path === undefined ? undefined : openFile(path);
}

function openFile(path: string): MemoryFile {
  const text = readUserText(path, MAX_FILE_BYTES);
  return { path: realpathSync(path), text };
}

function usersOwn(projectDir: string): string {
  const places = [claudeConfigDir(), projectDir, join(projectDir, '.claude')].map((folder) =>
    join(folder, 'CLAUDE.md'),
  );
  const present = places.filter((path) => existsSync(path));
  const found = present.find((path) => readUserText(path).trim() !== '') ?? present[0];
  if (found) return found;
  throw new InputError({
    problem: `There is no CLAUDE.md at ${places.join(' or ')}.`,
    remedy: 'Write one, or name a file as claude_md.source in an experiment.',
  });
}

/** All but the arm's set-up, which takes the client to read. */
export function readArm(
  { claude_md, setup: _mine, ...arm }: ArmSpec,
  projectDir: string,
  earlier?: Arm,
): Arm {
  if (!claude_md) return { ...arm, claude_md };
  const spec = { ...claude_md, source: nameSource(claude_md.source, projectDir) };
  // A run that builds on another keeps its CLAUDE.md: the user may have edited theirs, even on its advice.
  const { text, ...specThen } = earlier?.claude_md ?? {};
  const kept = hashValue(specThen) === hashValue(spec) ? text : undefined;
  return { ...arm, claude_md: { ...spec, text: kept ?? loadClaudeMd(claude_md, projectDir) } };
}
