import { proxyActivities, type ActivityOptions } from '@temporalio/workflow';
import type { RunActivities } from '../../activities/run/gates.ts';

/** A gate that finds a fault parks the run at once. These retries are for workers and servers that die. */
const POLICIES: Record<keyof RunActivities, ActivityOptions> = {
  attest: { startToCloseTimeout: '20m', retry: { maximumAttempts: 10 } },
  preregister: { startToCloseTimeout: '10m', retry: { maximumAttempts: 10 } },
  makeFixture: { startToCloseTimeout: '12h', retry: { maximumAttempts: 20 } },
  prepare: { startToCloseTimeout: '30m', retry: { maximumAttempts: 10 } },
  // The worker enforces a trial's own time limit, and counts void attempts on disk.
  runArm: { startToCloseTimeout: '48h', retry: { maximumInterval: '5s' } },
  // Paid trials wait on these two, so they are never given up.
  grade: { startToCloseTimeout: '4h', retry: { maximumInterval: '10s' } },
  decide: { startToCloseTimeout: '20m', retry: { maximumInterval: '10s' } },
};

/** A gate with its policy, and the words under which the Temporal UI shows it. */
export function gate<Name extends keyof RunActivities>(name: Name, summary: string): RunActivities[Name] {
  const { retry, ...timeouts } = POLICIES[name];
  return proxyActivities<RunActivities>({
    ...timeouts,
    heartbeatTimeout: '30s',
    retry: { initialInterval: '200ms', ...retry },
    summary,
  })[name];
}
