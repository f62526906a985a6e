import { randomUUID } from 'node:crypto';
import {
  existsSync,
  lstatSync,
  mkdirSync,
  readFileSync,
  readlinkSync,
  rmSync,
  statSync,
  symlinkSync,
} from 'node:fs';
import { dirname } from 'node:path';
import * as z from 'zod';
import { ExplainedError } from '../../core/errors.ts';
import { writeAtomic } from '../../host/system/files.ts';
import { dataPath } from '../../host/system/paths.ts';
import { exactText, takenBack, type TextEdit } from '../../host/system/text-edit.ts';

/** A CLAUDE.md, or a file that it imports, as `apply` found it and left it. */
export const Document = z.object({
  file: z.string(),
  /** The paths of private copies. Null where there was no file. */
  backup: z.string().nullable(),
  written: z.string().nullable(),
  /** What it takes to put back a file that was removed. */
  mode: z.number().nullable(),
  link: z.string().nullable(),
});
export type Document = z.infer<typeof Document>;

export function backUp({ file, before, after }: TextEdit): Document {
  const keep = (kind: string, text: string | null) => {
    if (text === null) return null;
    const copy = dataPath('applied', `${kind}-${randomUUID()}.md`);
    writeAtomic(copy, text, 0o600);
    return copy;
  };
  const isRemoved = after === null;
  return {
    file,
    backup: keep('backup', before),
    written: keep('written', after),
    mode: isRemoved ? statSync(file).mode & 0o777 : null,
    link: isRemoved && lstatSync(file).isSymbolicLink() ? readlinkSync(file) : null,
  };
}

/** Text is written through a link. Removing one leaves its target alone. */
export function writeDocument({ file, mode, link }: Document, text: string | null): void {
  if (text === null) return rmSync(file, { force: true });
  if (link !== null) {
    mkdirSync(dirname(file), { recursive: true });
    symlinkSync(link, file);
    if (existsSync(file)) return;
    rmSync(file); // Its target has gone, so the copy takes its place.
  }
  writeAtomic(file, text, mode ?? undefined);
}

/** What is left to undo in a document, if anything. Throws if undoing it would lose what the user has written since. */
export function reversalOfDocument({ file, backup, written, link }: Document): TextEdit | undefined {
  const present = exactText(file);
  if (link !== null && present !== null && lstatSync(file).isSymbolicLink() && readlinkSync(file) === link)
    return undefined;
  const restored = takenBack(
    { file, before: readCopy(backup, file), after: readCopy(written, file) },
    present,
  );
  if (restored === present) return undefined;
  if (restored !== undefined) return { file, before: present, after: restored };
  throw new ExplainedError({
    problem: `${file} has since been changed in a way that undoing would lose. Nothing was changed.`,
    remedy: `Keep what you want of it elsewhere, ${backup ? `copy ${backup} over it` : 'remove it'}, and repeat the command.`,
  });
}

function readCopy(copy: string | null, file: string): string | null {
  if (copy === null) return null;
  if (existsSync(copy)) return readFileSync(copy, 'utf8');
  throw new ExplainedError({
    problem: `${copy}, a copy that undoing ${file} needs, is missing. Nothing was changed.`,
    remedy: 'Put the copy back and repeat the command, or edit the file by hand.',
  });
}
