// These are the wrappers behind sandbox-runtime's SandboxManager, at a pinned version. The manager itself
// starts proxies, leaves shared folders writable and keeps one configuration for the whole process.
import { randomUUID } from 'node:crypto';
import { getApplySeccompBinaryPath } from '@anthropic-ai/sandbox-runtime/dist/sandbox/generate-seccomp-filter.js';
import { ExplainedError, messageOf } from '../../../core/errors.ts';
import { shellQuote } from '../../../core/text.ts';
import { runBounded, type BoundedOptions, type BoundedResult } from '../process.ts';
import { ensureTool } from '../tools.ts';
import type { Sandbox } from './folders.ts';

/** Real paths. The narrowest entry decides, so a readable folder may lie in a hidden one and hold another. */
export interface Access {
  writable: string[];
  /** Existing paths inside `writable`. */
  readOnly: string[];
  hidden: string[];
  readable: string[];
  /** Lets it listen on macOS, and so reach every local port. On Linux it has a loopback of its own. */
  localPorts: boolean;
}

interface Confined {
  /** For a POSIX shell. */
  command: string;
  release(): void;
}

export async function confine(
  command: string,
  access: Access,
  platform = process.platform,
): Promise<Confined> {
  const parameters = (helpers: string[]) => ({
    command,
    binShell: '/bin/sh',
    needsNetworkRestriction: true,
    readConfig: {
      denyOnly: access.hidden,
      allowWithinDeny: [...access.writable, ...access.readable, ...helpers],
    },
    writeConfig: { allowOnly: [...access.writable, ...DEVICES], denyWithinAllow: access.readOnly },
  });
  if (platform === 'darwin') {
    const macos = await import('@anthropic-ai/sandbox-runtime/dist/sandbox/macos-sandbox-utils.js');
    const wrapped = macos.wrapCommandWithSandboxMacOS({
      ...parameters([]),
      allowLocalBinding: access.localPorts,
    });
    // It starts with a bare `env`, which a task's PATH might lack or take from the workspace.
    return { command: `/usr/bin/${wrapped}`, release() {} };
  }
  const linux = await import('@anthropic-ai/sandbox-runtime/dist/sandbox/linux-sandbox-utils.js');
  const seccomp = getApplySeccompBinaryPath();
  return {
    command: await linux.wrapCommandWithSandboxLinux({
      ...parameters(seccomp ? [seccomp] : []),
      bwrapPath: await ensureTool('bwrap'),
      // It would search our working directory for files to protect, and nothing there is writable.
      ripgrepConfig: { command: 'true' },
    }),
    release: () => linux.cleanupBwrapMountPoints(),
  };
}

const DEVICES = ['/dev/null', '/dev/stdout', '/dev/stderr'];

export type SandboxOptions = Omit<BoundedOptions, 'sweep'> & Partial<Access>;

/**
 * Runs a shell command with no network, the sandbox's secrets hidden and only `writable` open to change.
 * Throws if the sandbox did not start, since its exit code would read like that of a failed test.
 */
export async function runSandboxed(
  command: string,
  sandbox: Sandbox,
  {
    writable = [],
    readOnly = [],
    readable = [],
    hidden = [],
    localPorts = false,
    ...options
  }: SandboxOptions,
): Promise<BoundedResult> {
  // Once printed it cannot be taken back, so the command cannot pass itself off as a broken sandbox.
  const started = randomUUID();
  // On macOS the wrapper points TMPDIR at a shared folder, which cannot be written here.
  const temporary = options.env['TMPDIR'];
  const restore = temporary ? `export TMPDIR=${shellQuote(temporary)}\n` : '';
  const confined = await confine(`printf ${started}\n${restore}${command}`, {
    localPorts,
    writable,
    readOnly,
    readable: [...sandbox.readable, ...readable],
    hidden: [...sandbox.hidden, ...hidden],
  }).catch((error: unknown) => {
    throw error instanceof ExplainedError ? error : brokenSandbox(messageOf(error));
  });
  try {
    // On Linux the sandbox's process namespace ends every stray.
    const sweep = process.platform !== 'linux';
    const result = await runBounded(['/bin/sh', '-c', `exec ${confined.command}`], { ...options, sweep });
    if (!result.stdout.startsWith(started)) throw brokenSandbox(result.stderr.trim().slice(0, 400));
    return { ...result, stdout: result.stdout.slice(started.length) };
  } finally {
    confined.release();
  }
}

export function brokenSandbox(detail: string): ExplainedError {
  return new ExplainedError({
    problem: `The grader's sandbox does not work (${detail || 'it ended without a word'}).`,
    remedy:
      process.platform === 'linux'
        ? 'Check that bwrap may create user namespaces; Ubuntu 24.04 and later need an AppArmor profile for it.'
        : 'Run calibrate from an ordinary terminal: one sandbox cannot be started inside another.',
  });
}
