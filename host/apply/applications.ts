import { randomUUID } from 'node:crypto';
import { existsSync, lstatSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import type { Scope } from '../../core/apply/proposal.ts';
import {
  Change,
  editSettings,
  isInForce,
  parseSettings,
  reversalsOf,
  reversed,
  type Settings,
} from '../../core/apply/settings-file.ts';
import { ExplainedError, InputError } from '../../core/errors.ts';
import { sha256 } from '../../core/hash.ts';
import { readJsonIfPresent, readUserText, writeAtomic, writeJson } from '../files.ts';
import { withLock } from '../lock.ts';
import { claudeConfigDir, dataPath } from '../paths.ts';

/** One use of `calibrate apply` that has not been undone. */
export const Application = z.object({
  study_run_id: z.string(),
  experiment: z.string(),
  project_dir: z.string(),
  scope: z.enum(['project', 'user']),
  file: z.string(),
  changes: z.array(Change),
  applied_at: z.iso.datetime(),
  /** Null if there was no file to back up. */
  backup: z.string().nullable(),
  written_sha256: z.string(),
});
export type Application = z.infer<typeof Application>;
export type Intent = Omit<Application, 'applied_at' | 'backup' | 'written_sha256'>;

const Ledger = z.object({ format: z.literal(1), applications: z.array(Application) });
const ledgerPath = () => dataPath('applied', 'ledger.json');
const exclusively = <Result>(work: () => Result) => withLock(dataPath('applied', 'lock'), work);

export function settingsFileOf(scope: Scope, projectDir: string): string {
  return scope === 'user'
    ? join(claudeConfigDir(), 'settings.json')
    : join(projectDir, '.claude', 'settings.local.json');
}

function textOf(file: string): string {
  if (existsSync(file)) return readUserText(file);
  if (!lstatSync(file, { throwIfNoEntry: false })) return '';
  // Writing would replace the link, and undoing would then delete it.
  throw new InputError({
    problem: `${file} is a link to a file that does not exist.`,
    remedy: 'Restore that file or remove the link, and repeat the command.',
  });
}

export function readSettings(file: string): Settings {
  return parseSettings(textOf(file), file);
}

/** Oldest first. */
export function listApplications(): Application[] {
  return readJsonIfPresent(ledgerPath(), Ledger)?.applications ?? [];
}

/** An experiment's applications that are still in their settings files. */
export function liveApplications(projectDir: string, experiment: string): Application[] {
  const isLive = (application: Application) => {
    try {
      return reversalOf(application).length > 0;
    } catch {
      return true; // A file that cannot be read must not silence a warning.
    }
  };
  return listApplications().filter(
    (application) =>
      application.project_dir === projectDir && application.experiment === experiment && isLive(application),
  );
}

export function undoCommand({ experiment, scope }: Intent): string {
  return `calibrate apply ${experiment} --undo${scope === 'user' ? ' --user' : ''}`;
}

const save = (applications: Application[]) => writeJson(ledgerPath(), { format: 1, applications });

/** The backup and the ledger come first, so that whenever the file has changed, it can be changed back. */
export function applyChanges(intent: Intent): Promise<Application> {
  return exclusively(() => {
    const { file, changes } = intent;
    const settings = readSettings(file);
    if (!changes.every((change) => isInForce(settings, reversed(change))))
      throw new ExplainedError({ problem: `${file} has just been changed.`, remedy: 'Repeat the command.' });
    const text = editSettings(textOf(file), changes, file);
    // Settings can hold secrets, so the copy is private and lies in no repository.
    const backup = existsSync(file) ? dataPath('applied', `backup-${randomUUID()}.json`) : null;
    if (backup) writeAtomic(backup, readFileSync(file), 0o600);
    const application = {
      ...intent,
      applied_at: new Date().toISOString(),
      backup,
      written_sha256: sha256(text),
    };
    const earlier = listApplications();
    save([...earlier, application]);
    try {
      writeAtomic(file, text);
    } catch (error) {
      save(earlier);
      throw error;
    }
    return application;
  });
}

const reversalOf = ({ file, changes }: Application) => reversalsOf(changes, readSettings(file));

/** A file that is as `apply` left it gets its old bytes back; any other keeps what was edited since. Gives what changed. */
export function undo(application: Application): Promise<Change[]> {
  return exclusively(() => {
    const { file, backup, written_sha256, applied_at } = application;
    refuseIfOverlaid(application);
    const untouched = existsSync(file) && sha256(readFileSync(file)) === written_sha256;
    const reversal = reversalOf(application);
    if (untouched && backup === null) rmSync(file);
    else if (untouched && backup && existsSync(backup)) writeAtomic(file, readFileSync(backup));
    else if (reversal.length > 0) writeAtomic(file, editSettings(textOf(file), reversal, file));
    save(listApplications().filter((other) => other.file !== file || other.applied_at !== applied_at));
    return reversal;
  });
}

/** Undoing the later one afterwards would bring this one's value back, with no record of it. */
function refuseIfOverlaid({ file, changes, applied_at }: Application): void {
  const keys = new Set(changes.map(({ path }) => path.join('.')));
  const later = listApplications().findLast(
    (other) => other.file === file && other.changes.some(({ path }) => keys.has(path.join('.'))),
  );
  if (!later || later.applied_at === applied_at) return;
  throw new ExplainedError({
    problem: `The verdict of ${later.experiment} has since been applied to the same keys of ${file}.`,
    remedy: `Undo that first: \`${undoCommand(later)}\`.`,
  });
}
