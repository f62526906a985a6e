import { join } from 'node:path';
import { explain, ExplainedError } from '../../core/errors.ts';
import type { Agent } from '../agent.ts';
import { creditsCauses, forgetCredits, lastSessionMs, readAllowance, windowsIn } from './allowance.ts';
import { PASSED_THROUGH } from './app-server.ts';
import { examine, proveClient, trialShell } from './examine.ts';
import { executables } from './executables.ts';
import { configFile } from './folders.ts';
import { askLogin, askUsage, variableCauses } from './login.ts';
import { pricesOf } from './prices.ts';
import { currentSetting, presentParts, readSetup } from './setup.ts';
import { launchTrial, readSteps, readTrial } from './trial.ts';

export const codex: Agent = {
  name: 'codex',
  executables,
  variables: [...PASSED_THROUGH, 'CODEX_HOME'],

  loginFaults: (client) =>
    askLogin(client, '/').then(
      () => [],
      (error: unknown) => explain(error).causes,
    ),
  requireRoute({ creditsEnabled }) {
    const causes = [...variableCauses(), ...creditsCauses(creditsEnabled)];
    if (causes.length > 0) throw new ExplainedError(...causes);
  },
  forgetCredits,
  askUsage,
  windows: (model) => windowsIn(readAllowance().limits, model),
  usageReadAtMs: () => readAllowance().read_at_ms,
  lastSessionMs,

  check: examine,
  trialShell,
  async whatApplies(client, arm, sandbox) {
    const { model, effort } = await proveClient(client, arm, sandbox);
    return { model, effort };
  },
  // More trials of a study are priced as its first were.
  readArm: ({ setup: _mine, ...arm }, _projectDir, earlier) => ({
    ...arm,
    claude_md: null,
    prices: earlier?.model === arm.model ? (earlier.prices ?? null) : pricesOf(arm.model),
  }),
  launch: launchTrial,
  read: readTrial,
  readSteps,

  currentSetting,
  readSetup,
  presentParts,

  // It has no file for one person's settings in a project.
  scopes: ['user', 'team'],
  settingsFile: (scope, projectDir) =>
    scope === 'team' ? join(projectDir, '.codex', 'config.toml') : configFile(),
  keysToApply: ({ baseline, candidate }) => [
    ...(baseline.model === candidate.model ? [] : [{ path: ['model'], after: candidate.model }]),
    { path: ['model_reasoning_effort'], after: candidate.effort ?? undefined },
  ],
  outrankedBy:
    "a project's .codex/config.toml, which counts once Codex trusts the project, or managed settings",
};
