import { InputError } from '../../core/errors.ts';

/** Not 7233 and 8233: a server of this machine's own may hold those, and the worker must never join it by mistake. */
export const TUNNEL_ADDRESS = '127.0.0.1:17233';
export const TUNNEL_UI = '127.0.0.1:18233';

const SSH_OPTIONS = [
  'BatchMode=yes',
  'ExitOnForwardFailure=yes',
  'ConnectTimeout=15',
  // After sleep the link is dead but looks open. This ends ssh, and the service manager starts it again.
  'ServerAliveInterval=10',
  'ServerAliveCountMax=3',
  // A shared connection would take the forwards and let this process exit.
  'ControlPath=none',
];

export const sshOptions = () => SSH_OPTIONS.flatMap((option) => ['-o', option]);

/** The arguments of an `ssh` that brings another machine's server and UI to this one's loopback. */
export function tunnelArguments(destination: string, serverPort: number): string[] {
  if (!/^(\w[\w.-]*@)?\w[\w.:-]*$/.test(destination)) {
    throw new InputError({
      problem: `--via ${destination} is not an SSH destination.`,
      remedy: 'Write it as USER@HOST, or name a Host of ~/.ssh/config.',
    });
  }
  return [
    '-N',
    ...sshOptions(),
    '-L',
    `${TUNNEL_ADDRESS}:127.0.0.1:${serverPort}`,
    '-L',
    `${TUNNEL_UI}:127.0.0.1:8233`,
    destination,
  ];
}

/** What to try first when a server does not answer: macOS drops a program's local traffic without a word. */
export function localNetworkAdvice(address: string, platform: string): string {
  if (platform !== 'darwin' || /^(localhost|127\.[\d.]+|\[::1\])(:|$)/i.test(address)) return '';
  return 'macOS may be denying node the local network. Join by `calibrate service install --via USER@HOST`, whose SSH tunnel is exempt, or allow it in System Settings > Privacy & Security > Local Network. ';
}
