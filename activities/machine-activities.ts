import type { Machine } from '../host/machine/accept.ts';
import { acceptRunActivity } from './accept-run.ts';
import { auditTotals } from './audit.ts';
import { combineAnswers } from './combine.ts';
import type { presenceActivities } from './presence.ts';
import { watchActivities } from './watch.ts';

/** What a machine's own queue offers: free work, and requests to start a run. None of it can spend. */
export function createMachineActivities(
  machine: Machine,
  presence: ReturnType<typeof presenceActivities>,
  onHandover: () => void,
) {
  return {
    acceptRun: acceptRunActivity(machine, onHandover),
    auditTotals,
    combineAnswers,
    ...watchActivities(machine),
    ...presence.activities,
  };
}
export type MachineActivities = ReturnType<typeof createMachineActivities>;
