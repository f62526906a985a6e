// Made-up users who share a study, each with a home of their own.
import { rmSync } from 'node:fs';
import * as z from 'zod';
import { findMachineEnv } from '../test/support/machine-env.ts';
import { writeFiles } from '../test/support/folders.ts';
import { createUser, SETTINGS_FILE, type User } from '../test/support/user.ts';

/** What a member's `run --json` says. */
export const MemberOutput = z.object({ decision: z.string(), valid: z.boolean(), pairs: z.number() });

export async function withTeam(size: number, address: string, work: (team: User[]) => Promise<void>) {
  const env = { ...(await findMachineEnv()), TEMPORAL_ADDRESS: address, CALIBRATE_KEY: 'c0'.repeat(32) };
  const team = await Promise.all(Array.from({ length: size }, () => createUser({ env })));
  for (const [index, { home }] of team.entries())
    writeFiles(home, { [SETTINGS_FILE]: `machine: member${index + 1}\n` });
  try {
    await work(team);
  } finally {
    await Promise.all(team.map(({ api }) => api.close()));
    if (!process.exitCode) for (const { root } of team) rmSync(root, { recursive: true, force: true });
  }
}
