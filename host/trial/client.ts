import { existsSync } from 'node:fs';
import { versionChanged } from '../../core/claude/handshake.ts';
import { ExplainedError } from '../../core/errors.ts';
import { identifyClient, locateClient, type Client } from '../claude/locate.ts';
import { isPinned, pinClient } from '../claude/pin.ts';
import { clientOf, storeClient, type RunContext } from '../runs/context.ts';

/** The client that the run began on: its own copy, else the user's while that is still the same version. */
export async function sameClient({ run, plan }: RunContext): Promise<Client> {
  const stored = clientOf(run);
  const present = stored && existsSync(stored.path) ? stored : undefined;
  if (present && isPinned(present)) return present;

  const found = present
    ? await identifyClient(present.path)
    : await locateClient({ rehearsal: plan.rehearsal });
  if (found.version !== plan.client_version)
    throw new ExplainedError(versionChanged(plan.client_version, found.version));
  if (present || plan.rehearsal) return found;
  const pinned = await pinClient(found);
  storeClient(run, pinned);
  return pinned;
}
