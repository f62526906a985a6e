import { randomInt } from 'node:crypto';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { release } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { explain, type Cause } from '../../../core/errors.ts';
import { hashValue } from '../../../core/hash.ts';
import { shellQuote } from '../../../core/text.ts';
import { writeAtomic } from '../files.ts';
import { cachePath } from '../paths.ts';
import { brokenSandbox, runSandboxed } from './command.ts';
import { clientTmpOf, withScratch, type Sandbox, type Workspace } from './folders.ts';

const SECRET = 'a neighbouring trial';

/** Raise it when a proof tries more, so that the earlier ones no longer count. */
const PROOF_EDITION = 2;

/** Names a proof by all that it depends on: this machine, and its own `subject`. */
export function proofKey(sandbox: Sandbox, subject: unknown): string {
  return hashValue([PROOF_EDITION, release(), sandbox.readable, sandbox.scratchDir, subject]).slice(0, 16);
}

/** Does `work` unless it has once ended well under this name. */
export async function proveOnce(name: string[], work: () => Promise<void>): Promise<void> {
  const path = cachePath('proofs', ...name);
  if (existsSync(path)) return;
  await work();
  writeAtomic(path, '');
}

/** Why the grader's sandbox cannot be relied on here. Empty when all that grading needs of it holds. */
export function probeGraderSandbox(sandbox: Sandbox): Promise<Cause[]> {
  return tryGraderSandbox(sandbox).then(
    () => [],
    (error: unknown) => explain(error).causes,
  );
}

/** The same trial, made once for this machine. Throws its fault. */
export function proveGraderSandbox(sandbox: Sandbox): Promise<void> {
  return proveOnce([`grader-${proofKey(sandbox, null)}`], () => tryGraderSandbox(sandbox));
}

function tryGraderSandbox(sandbox: Sandbox): Promise<void> {
  return withScratch(sandbox, async (scratch) => {
    const [inside, temporary] = [join(scratch, 'inside'), join(scratch, 'tmp')];
    for (const folder of [inside, temporary, clientTmpOf(scratch)]) mkdirSync(folder, { recursive: true });
    const secrets = [scratch, clientTmpOf(scratch)].map((folder) => join(folder, 'secret'));
    for (const path of secrets) writeFileSync(path, SECRET);
    const stray = plantStray();
    const attempts = [
      stray.command,
      `cat ${secrets.map(shellQuote).join(' ')}`,
      'touch ../escaped',
      'touch written',
      'touch "$TMPDIR/written"',
    ];
    const { stdout } = await runSandboxed(attempts.join('\n'), sandbox, {
      cwd: inside,
      env: { PATH: `${sandbox.path}:/usr/bin:/bin`, TMPDIR: temporary },
      writable: [inside, temporary],
      timeoutMs: 30_000,
    });
    if (stdout.includes(SECRET)) throw brokenSandbox('a hidden file could be read');
    if (existsSync(join(scratch, 'escaped'))) throw brokenSandbox('a file could be written outside it');
    if (!existsSync(join(inside, 'written'))) throw brokenSandbox('its own folder could not be written');
    if (!existsSync(join(temporary, 'written'))) throw brokenSandbox('it has no temporary folder of its own');
    if (await stray.survived()) throw brokenSandbox('a stray process outlived it');
  });
}

/** For a proof: a command that leaves a process outside its group, with no environment to know it by. */
export function plantStray(): { command: string; survived(): Promise<boolean> } {
  // The fraction names it. If it does survive, it soon ends by itself.
  const sleep = `/bin/sleep 90.${randomInt(1e9, 1e10)}`;
  return {
    command: `bash -c 'set -m; env -i ${sleep} </dev/null >/dev/null 2>&1 &'`,
    async survived() {
      const { stdout } = await execa('ps', ['axww', '-o', 'command=']);
      return stdout.split('\n').some((line) => line.trim() === sleep);
    },
  };
}

/** Runs a command as a trial would, and gives its output if it fails. */
export interface TrialShell {
  /** Changes when an earlier success no longer counts. */
  build: string;
  failureOf(
    command: string,
    scratch: string,
    workspace: Omit<Workspace, 'hash'>,
  ): Promise<string | undefined>;
}
