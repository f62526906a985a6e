import { randomUUID } from 'node:crypto';
import { appendFileSync, existsSync, mkdirSync, readFileSync, rmSync } from 'node:fs';
import { basename, dirname, extname, resolve } from 'node:path';
import * as z from 'zod';
import { ExplainedError } from '../../core/errors.ts';
import type { Settings } from '../../core/experiment/parts/part.ts';
import { sha256 } from '../../core/hash.ts';
import { RequestCost } from '../../core/run/request-cost.ts';
import { readJsonIfPresent, writeAtomic, writeJson } from '../../host/system/files.ts';
import { git } from '../../host/system/git.ts';
import { withUserLock } from '../../host/system/lock.ts';
import { dataPath } from '../../host/system/paths.ts';
import { exactText, type TextEdit } from '../../host/system/text-edit.ts';
import { backUp, Document, reversalOfDocument, writeDocument } from './documents.ts';
import {
  Change,
  describeChange,
  editSettings,
  isInForce,
  parseSettings,
  reversalsOf,
  reversed,
} from './settings-file.ts';

/** One use of `calibrate apply` that has not been undone. */
export const Application = z.object({
  study_run_id: z.string(),
  experiment: z.string(),
  project_dir: z.string(),
  scope: z.enum(['project', 'team', 'user']),
  file: z.string(),
  changes: z.array(Change),
  applied_at: z.iso.datetime(),
  /** Null if there was no file to back up. */
  backup: z.string().nullable(),
  written_sha256: z.string(),
  documents: z.array(Document).default([]),
  /** What the user's own requests had cost. It is kept here because the client deletes old transcripts. */
  before: RequestCost.optional(),
});
export type Application = z.infer<typeof Application>;
export type Intent = Omit<Application, 'applied_at' | 'backup' | 'written_sha256' | 'documents'>;

const Ledger = z.object({ format: z.literal(1), applications: z.array(Application) });
const ledgerPath = () => dataPath('applied', 'ledger.json');

const textOf = (file: string) => exactText(file) ?? '';

export function readSettings(file: string): Settings {
  return parseSettings(textOf(file), file);
}

/** Oldest first. */
export function listApplications(): Application[] {
  return readJsonIfPresent(ledgerPath(), Ledger)?.applications ?? [];
}

/** An experiment's applications that are still in their files. */
export function liveApplications(projectDir: string, experiment: string): Application[] {
  const isLive = (application: Application) => {
    try {
      return reversalOf(application).length > 0 || application.documents.some(reversalOfDocument);
    } catch {
      return true; // A file that cannot be read must not silence a warning.
    }
  };
  return listApplications().filter(
    (application) =>
      application.project_dir === projectDir && application.experiment === experiment && isLive(application),
  );
}

/** The files that an application changed, with the keys. It may go into a notice, so a list of hooks is not spelled out. */
export function describeApplication({ file, changes, documents }: Application): string {
  const described = changes.map((change) =>
    Array.isArray(change.after) ? change.path.join('.') : describeChange(change),
  );
  const settings = changes.length > 0 ? [`${file} (${described.join('; ')})`] : [];
  return [...settings, ...documents.map((document) => document.file)].join(' and ');
}

export function undoCommand({ experiment, scope }: Intent): string {
  return `calibrate apply ${experiment} --undo${{ project: '', team: ' --project', user: ' --user' }[scope]}`;
}

const save = (applications: Application[]) => writeJson(ledgerPath(), { format: 1, applications });

/** The backups and the ledger come first, so that whenever a file has changed, it can be changed back. */
export function applyChanges(intent: Intent, edits: TextEdit[] = []): Promise<Application> {
  return withUserLock(() => {
    const { file, changes } = intent;
    const changedFile = changes.every((change) => isInForce(readSettings(file), reversed(change)))
      ? edits.find((edit) => exactText(edit.file) !== edit.before)?.file
      : file;
    if (changedFile)
      throw new ExplainedError({
        problem: `${changedFile} has just been changed.`,
        remedy: 'Repeat the command.',
      });
    const text = changes.length > 0 ? editSettings(textOf(file), changes, file) : null;
    // Settings can hold secrets, so the copy is private and lies in no repository.
    const backup =
      text !== null && existsSync(file)
        ? dataPath('applied', `backup-${randomUUID()}${extname(file)}`)
        : null;
    if (backup) writeAtomic(backup, readFileSync(file), 0o600);
    const steps = edits.map((edit) => ({ ...edit, document: backUp(edit) }));
    const application = {
      ...intent,
      applied_at: new Date().toISOString(),
      backup,
      written_sha256: text === null ? '' : sha256(text),
      documents: steps.map(({ document }) => document),
    };
    const earlier = listApplications();
    save([...earlier, application]);
    const done: typeof steps = [];
    try {
      for (const step of steps) {
        writeDocument(step.document, step.after);
        done.push(step);
      }
      if (text !== null) writeAtomic(file, text);
    } catch (error) {
      // Half of a verdict is a setting that was never tested.
      for (const { document, before } of done) writeDocument(document, before);
      save(earlier);
      throw error;
    }
    return application;
  });
}

/** A project's local settings are one person's, and the client too has git ignore the file when it writes it. */
export async function keepOutOfGit(file: string): Promise<void> {
  const ask = (...args: string[]) => git(dirname(file), args).catch(() => '');
  if (!(await ask('ls-files', '--others', '--exclude-standard', basename(file)))) return;
  const exclude = resolve(dirname(file), await ask('rev-parse', '--git-path', 'info/exclude'));
  mkdirSync(dirname(exclude), { recursive: true });
  appendFileSync(exclude, `\n**/${basename(dirname(file))}/${basename(file)}\n`);
}

const reversalOf = ({ file, changes }: Application) =>
  changes.length > 0 ? reversalsOf(changes, readSettings(file)) : [];

/** A file that is as `apply` left it gets its old bytes back; any other keeps what was edited since. Gives what changed. */
export function undo(application: Application): Promise<{ changes: Change[]; edits: TextEdit[] }> {
  return withUserLock(() => {
    const { file, backup, written_sha256, applied_at, documents } = application;
    refuseIfOverlaid(application);
    const untouched = existsSync(file) && sha256(readFileSync(file)) === written_sha256;
    const changes = reversalOf(application);
    // All that can be refused is found before anything is written.
    const steps = documents.flatMap((document) => {
      const edit = reversalOfDocument(document);
      return edit ? [{ document, edit }] : [];
    });
    if (untouched && backup === null) rmSync(file);
    else if (untouched && backup && existsSync(backup)) writeAtomic(file, readFileSync(backup));
    else if (changes.length > 0) writeAtomic(file, editSettings(textOf(file), changes, file));
    for (const { document, edit } of steps) writeDocument(document, edit.after);
    save(listApplications().filter((other) => other.file !== file || other.applied_at !== applied_at));
    return { changes, edits: steps.map(({ edit }) => edit) };
  });
}

/** Undoing the later one afterwards would bring this one's value back, with no record of it. */
function refuseIfOverlaid(application: Application): void {
  const touched = ({ file, changes, documents }: Application) => [
    ...changes.map(({ path }) => `${path.join('.')} in ${file}`),
    ...documents.map((document) => document.file),
  ];
  const shared = (other: Application) => touched(other).find((what) => touched(application).includes(what));
  const later = listApplications().findLast(shared);
  if (!later || later.applied_at === application.applied_at) return;
  throw new ExplainedError({
    problem: `The verdict of ${later.experiment} has since been applied to ${shared(later)} too.`,
    remedy: `Undo that first: \`${undoCommand(later)}\` in ${later.project_dir}.`,
  });
}

export const appliedIn = (projectDir: string, experiment: string) =>
  liveApplications(projectDir, experiment).map((application) => ({
    ...application,
    undo: undoCommand(application),
  }));
