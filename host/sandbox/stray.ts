import { randomInt } from 'node:crypto';
import { execa } from 'execa';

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
