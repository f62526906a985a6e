// These are the wrappers behind sandbox-runtime's SandboxManager, at a pinned version. The manager itself
// starts proxies, leaves shared folders writable and keeps one configuration for the whole process.
import { getApplySeccompBinaryPath } from '@anthropic-ai/sandbox-runtime/dist/sandbox/generate-seccomp-filter.js';
import { ensureTool } from '../tools.ts';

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
      // It would search our working directory for files to protect, and nothing there is writable. With no
      // program to search with, it finds none and starts no process.
      ripgrepConfig: { command: '' },
    }),
    release: () => linux.cleanupBwrapMountPoints(),
  };
}

const DEVICES = ['/dev/null', '/dev/stdout', '/dev/stderr'];
