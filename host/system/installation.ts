// Tells a long-lived process that the package has been upgraded or rebuilt under it.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { PACKAGE_DIR } from './paths.ts';

const STAMP = join(PACKAGE_DIR, 'dist', 'sources.sha256');
const readStamp = () => (existsSync(STAMP) ? readFileSync(STAMP, 'utf8') : undefined);
const loaded = readStamp();

/** From then on this process starts no new work, since it would load pieces of two releases. */
export const isCodeReplaced = () => readStamp() !== loaded;

/** Thrown once the work under way has ended, to have the command start again on the new code. */
export class CodeReplaced extends Error {}

/** The build writes its stamp last. */
export const isCodeWhole = () => readStamp() !== undefined;
