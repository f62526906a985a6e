// Anyone who reaches the server can send a request, so a machine obeys only those that are signed with its key.
import { createHmac, randomBytes, randomUUID, timingSafeEqual } from 'node:crypto';
import { existsSync, linkSync, readFileSync, rmSync } from 'node:fs';
import * as z from 'zod';
import { errorCode, ExplainedError, InputError } from '../../core/errors.ts';
import { hashValue } from '../../core/hash.ts';
import type { Signature } from '../../core/run/machines.ts';
import { listFolder, readCached, writeAtomic, writeJson } from './files.ts';
import { configPath, dataPath } from './paths.ts';

export const keyPath = () => configPath('key');

export const isKey = (text: string) => /^[0-9a-f]{64}$/i.test(text);

/** `CALIBRATE_KEY`, else the user's own, which is made on first use. */
export function signingKey(): Buffer {
  const given = process.env['CALIBRATE_KEY']?.trim();
  if (!given && !existsSync(keyPath())) makeKey();
  const key = given || readFileSync(keyPath(), 'utf8').trim();
  if (isKey(key)) return Buffer.from(key, 'hex');
  throw new InputError({
    problem: `${given ? 'CALIBRATE_KEY' : keyPath()} does not hold 64 hex digits.`,
    remedy: given
      ? 'Make one with `openssl rand -hex 32`, or unset it.'
      : 'Delete the file, and a new key is made.',
  });
}

/** Of two commands that start together, both use the key of the first. */
function makeKey(): void {
  const draft = `${keyPath()}.${process.pid}`;
  writeAtomic(draft, `${randomBytes(32).toString('hex')}\n`, 0o600);
  try {
    linkSync(draft, keyPath());
  } catch (error) {
    if (errorCode(error) !== 'EEXIST') throw error;
  } finally {
    rmSync(draft);
  }
}

export const macOf = (value: unknown, key = signingKey()) =>
  createHmac('sha256', key).update(hashValue(value)).digest('hex');

const isMacOf = (value: unknown, mac: string) => timingSafeEqual(Buffer.from(macOf(value)), Buffer.from(mac));

type Purpose = 'run' | 'watch' | 'stop watch' | 'audit' | 'survey';

/** Allows for clocks that differ. */
const SLACK_MS = 10 * 60_000;

/** Signs a request to these machines. `waitMs` is how long they may take to hear of it, or null for however long. */
export function sign(
  purpose: Purpose,
  request: object,
  machines: string[],
  waitMs: number | null,
): Signature {
  const issued_ms = Date.now();
  const terms = {
    machines,
    nonce: randomUUID(),
    issued_ms,
    expires_ms: waitMs === null ? null : issued_ms + waitMs + SLACK_MS,
  };
  return { ...terms, mac: macOf([purpose, request, terms]) };
}

const SHARE_KEY = `Give both machines one key: run \`calibrate service install --via USER@HOST\` on the one that joins, or copy the file \`key\` from one configuration folder to the other.`;

/** Throws unless the user signed just this request, for this machine. */
export function requireSigned(
  purpose: Purpose,
  request: object,
  machine: string,
  signature: Signature | undefined,
): Signature {
  const refuse = (why: string, remedy: string) =>
    new ExplainedError({ problem: `${machine} refused a request that ${why}.`, remedy });
  const again =
    purpose === 'watch'
      ? 'Run `calibrate watch` again for that experiment.'
      : 'Ask again, with this release on every machine.';
  if (!signature) throw refuse('is not signed', again);
  const { mac, ...terms } = signature;
  if (!isMacOf([purpose, request, terms], mac))
    throw refuse('is not signed with its key', `${SHARE_KEY} Then ask again.`);
  if (!terms.machines.includes(machine)) throw refuse('was meant for another machine', again);
  if (Date.now() > (terms.expires_ms ?? Infinity))
    throw refuse('has expired', `Check that the machines' clocks agree. ${again}`);
  return signature;
}

const Used = z.object({ by: z.string(), expires_ms: z.number().nullable() });

/** Throws for a request that has been obeyed before. `execution` is the workflow's that carries it, which may retry. */
export function useOnce({ nonce, expires_ms }: Signature, execution: string): void {
  const usedOf = (name: string) => readCached(dataPath('requests', name), Used);
  for (const name of listFolder(dataPath('requests')))
    if (Date.now() > (usedOf(name)?.expires_ms ?? Infinity))
      rmSync(dataPath('requests', name), { force: true });
  const { by = execution } = usedOf(nonce) ?? {};
  if (by !== execution)
    throw new ExplainedError({ problem: 'That request has been obeyed once already.', remedy: 'Ask again.' });
  writeJson(dataPath('requests', nonce), { by, expires_ms });
}
