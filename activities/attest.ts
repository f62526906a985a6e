import { versionNumber } from '../core/claude/model.ts';
import { RunRequest } from '../core/run.ts';
import { attest } from '../host/gates/attest.ts';
import { refusal } from './failures.ts';
import { gate, type Hosting } from './gate.ts';

export const attestActivity = (hosting: Hosting) =>
  gate(hosting, RunRequest, async ({ hash }) => {
    const { run } = hosting.context;
    if (hash !== run.record().experiment_hash) {
      throw refusal('BadRequest', [
        {
          problem: "The request's hash is not that of this run's experiment.",
          remedy: 'Start runs with `calibrate run`.',
        },
      ]);
    }
    run.announce('attest');
    const { plan_tier, claude_version_from_command, applied } = await attest(hosting.context);
    return { planTier: plan_tier, clientVersion: versionNumber(claude_version_from_command) ?? '', applied };
  });
