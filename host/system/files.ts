import { existsSync, mkdirSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import type * as z from 'zod';
import { explain, ExplainedError, InputError, messageOf } from '../../core/errors.ts';
import { sha256 } from '../../core/hash.ts';
import { FORMAT, refuseNewerFormat } from '../../core/input/format.ts';
import { isInOwnFolders } from './paths.ts';
import { warn } from './warn.ts';

export const MEGABYTE = 1024 * 1024;

/** Reads a text file that a person wrote, without its byte-order mark and with LF line endings. */
export function readUserText(path: string, maxBytes = MEGABYTE): string {
  const refuse = (problem: string, remedy: string) =>
    new InputError({ problem: `${path} ${problem}.`, remedy });
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats?.isFile()) throw refuse(stats ? 'is not a file' : 'does not exist', 'Check the path.');
  if (stats.size > maxBytes) {
    throw refuse(`is larger than the limit of ${maxBytes / MEGABYTE} MB`, 'Check that it is the right file.');
  }
  const bytes = readFileSync(path);
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes).replace(/\r\n?/g, '\n');
  } catch {
    throw refuse('is not UTF-8 text', 'Save it as UTF-8.');
  }
}

/** The file is whole or absent, even after a power cut or on a full disk. */
export function writeAtomic(path: string, content: string | Buffer, mode?: number): void {
  const isPrivate = mode === 0o600 || isInOwnFolders(path);
  mkdirSync(dirname(path), { recursive: true, ...(isPrivate && { mode: 0o700 }) });
  writeFileAtomic.sync(path, content, mode === undefined && !isPrivate ? {} : { mode: mode ?? 0o600 });
}

export function writeJson(path: string, value: unknown, mode?: number): void {
  writeAtomic(path, `${JSON.stringify(value, null, 2)}\n`, mode);
}

/** Null for a file that is not there. */
export function hashFile(path: string): string | null {
  return statSync(path, { throwIfNoEntry: false })?.isFile() ? sha256(readFileSync(path)) : null;
}

/** Reads a file that this product stored. */
export function readJson<Schema extends z.ZodType>(
  path: string,
  schema: Schema,
  newest = FORMAT,
): z.output<Schema> {
  const text = readFileSync(path, 'utf8');
  try {
    const value: unknown = JSON.parse(text);
    refuseNewerFormat(value, path, newest);
    return schema.parse(value);
  } catch (error) {
    if (error instanceof ExplainedError) throw error;
    const detail =
      error instanceof SyntaxError ? messageOf(error) : 'its keys are not the ones that were written';
    throw new ExplainedError({
      problem: `${path} is damaged: ${detail}.`,
      remedy: 'Restore it, or move it away.',
    });
  }
}

export function readJsonIfPresent<Schema extends z.ZodType>(
  path: string,
  schema: Schema,
  newest = FORMAT,
): z.output<Schema> | undefined {
  return existsSync(path) ? readJson(path, schema, newest) : undefined;
}

/** Reads a JSON file that may be missing or damaged without harm. */
export function readCached<Schema extends z.ZodType>(
  path: string,
  schema: Schema,
): z.output<Schema> | undefined {
  try {
    return schema.parse(JSON.parse(readFileSync(path, 'utf8')));
  } catch {
    return undefined;
  }
}

/** The sorted names in a folder; none if there is no such folder. */
export function listFolder(path: string): string[] {
  return existsSync(path) && statSync(path).isDirectory() ? readdirSync(path).sort() : [];
}

/** For files of other runs than the one at hand, whose damage must not stop it. */
export function readOrWarn<Value>(read: () => Value): Value | undefined {
  try {
    return read();
  } catch (error) {
    warn(explain(error).message);
    return undefined;
  }
}

/** A record for a file that is only appended to. A line break comes first too, in case a crash left half a line. */
export const jsonLine = (value: unknown) => `\n${JSON.stringify(value)}\n`;

/** Passes over the half line that a crash can leave. */
export function parseJsonLines<Schema extends z.ZodType>(text: string, schema: Schema): z.output<Schema>[] {
  return text.split('\n').flatMap((line) => {
    try {
      return line ? [schema.parse(JSON.parse(line))] : [];
    } catch {
      return [];
    }
  });
}
