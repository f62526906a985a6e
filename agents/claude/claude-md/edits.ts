import { existsSync, realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { ExplainedError, InputError } from '../../../core/errors.ts';
import type { Arm } from '../../../core/experiment/arm.ts';
import { resolveUserPath } from '../../../host/system/paths.ts';
import { exactText, plainText, savedLike, splitBom, type TextEdit } from '../../../host/system/text-edit.ts';
import type { InstructionEdits, Scope, Switch } from '../../agent.ts';
import { claudeConfigDir } from '../paths.ts';
import { composeClaudeMd, composedFiles, withoutSections, type MemoryFile } from './compose.ts';
import { openImport } from './load.ts';

/** An arm's CLAUDE.md, with the place of its source. */
type Tested = NonNullable<Arm['claude_md']> & { file: string };

/** The edits after which the user's CLAUDE.md composes to exactly the text that the candidate was given. */
export function proposeEdits(arms: Switch, projectDir: string, scope: Scope): InstructionEdits {
  const [from, to] = [arms.baseline, arms.candidate].map(
    ({ claude_md }): Tested | null =>
      claude_md && { ...claude_md, file: resolveUserPath(projectDir, claude_md.source) },
  );
  if (from?.text === to?.text) return { edits: [], byHand: [] };
  const places = loadedPlaces(projectDir);
  const placesOf = (tested?: Tested | null) =>
    places.filter((place) => tested && real(place) === real(tested.file));
  const [inUse, ...otherWays] = placesOf(from);
  let edits: TextEdit[] | undefined;

  if (to && from && real(from.file) === real(to.file)) edits = trim(to, from);
  else if (to && placesOf(to).length > 0) {
    // Of two files that are both in use, only the user knows what else the first is for.
    edits = inUse && existsSync(inUse) ? undefined : trim(to, to);
  } else if (to && from && inUse) edits = replace(inUse, to, from);
  else if (to) edits = create(join(scope === 'user' ? claudeConfigDir() : projectDir, 'CLAUDE.md'), to);
  else if (from && !existsSync(from.file)) edits = [];
  else if (from && inUse && otherWays.length === 0) edits = remove(inUse, from);

  return edits ? { edits, byHand: [] } : { edits: [], byHand: stepsByHand(arms) };
}

/** Where Claude Code looks for instructions when it is started in the project. */
function loadedPlaces(projectDir: string): string[] {
  const places = new Set([join(claudeConfigDir(), 'CLAUDE.md')]);
  for (let folder = projectDir; folder !== dirname(folder); folder = dirname(folder))
    for (const name of ['CLAUDE.md', '.claude/CLAUDE.md', 'CLAUDE.local.md']) places.add(join(folder, name));
  return [...places];
}

/** Takes the dropped sections out of the source and of what it still imports. */
function trim(to: Tested, present: Tested): TextEdit[] | undefined {
  if (composed(to.file) === to.text) return [];
  requireTested(to.file, present);
  const edits = composedFiles(open(to.file, []), to.drop, openImport).flatMap((file): TextEdit[] => {
    const before = exactText(file) ?? '';
    const [bom, text] = splitBom(before);
    const after = bom + withoutSections(text, to.drop);
    return after === before ? [] : [{ file, before, after }];
  });
  return composed(to.file, [], edits) === to.text ? edits : undefined;
}

function replace(file: string, to: Tested, from: Tested): TextEdit[] | undefined {
  if (composed(file) === to.text) return [];
  requireTested(file, from);
  return rewrite(file, to);
}

/** A CLAUDE.md that the study never saw is not overwritten. */
function create(file: string, to: Tested): TextEdit[] | undefined {
  if (composed(file) === to.text) return [];
  return exactText(file) === null ? rewrite(file, to) : undefined;
}

function remove(file: string, from: Tested): TextEdit[] {
  requireTested(file, from);
  return [{ file, before: exactText(file), after: null }];
}

/** The candidate's source as it is written if that will do; else the tested text, with its imports written out. */
function rewrite(file: string, to: Tested): TextEdit[] | undefined {
  const before = exactText(file);
  return [withoutSections(plainText(exactText(to.file) ?? ''), to.drop), to.text]
    .map((text) => [{ file, before, after: savedLike(before ?? '', text) }])
    .find((edits) => composed(file, [], edits) === to.text);
}

function requireTested(file: string, { drop, text }: Tested): void {
  if (composed(file, drop) === text || composed(file) === text) return;
  throw new ExplainedError({
    problem: `${file}, with its imports, is no longer the text that the study tested. Nothing was changed.`,
    remedy: 'Put it back as it was, or run a new study of the present text.',
  });
}

/** What the model would be given for a file, once `edits` are made. Undefined if it cannot be composed. */
function composed(file: string, drop: string[] = [], edits: TextEdit[] = []): string | undefined {
  try {
    return composeClaudeMd(open(file, edits), drop, (mention, from) => {
      const imported = openImport(mention, from);
      return imported && open(imported.path, edits);
    });
  } catch (error) {
    if (error instanceof InputError) return undefined;
    throw error;
  }
}

function open(file: string, edits: TextEdit[]): MemoryFile {
  const path = real(file);
  const edited = edits.find((edit) => real(edit.file) === path);
  return { path, text: plainText(edited?.after ?? exactText(path) ?? '') };
}

function real(path: string): string {
  return existsSync(path) ? realpathSync(path) : path;
}

/** What the user must do to a CLAUDE.md where `apply` cannot make the edit. */
export function stepsByHand({ baseline, candidate }: Switch): string[] {
  const [from, to] = [baseline.claude_md, candidate.claude_md];
  if (from?.text === to?.text) return [];
  if (!to) return [`Stop using ${from?.source}.`];
  const sameFile = from?.source === to.source;
  const dropped = sameFile ? from.drop : [];
  return [
    ...(sameFile ? [] : [`Use ${to.source} as your CLAUDE.md.`]),
    ...to.drop.filter((s) => !dropped.includes(s)).map((s) => `Delete "${s}" from ${to.source}.`),
    ...dropped.filter((s) => !to.drop.includes(s)).map((s) => `Keep "${s}" in ${to.source}.`),
  ];
}
