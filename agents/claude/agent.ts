import { ExplainedError } from '../../core/errors.ts';
import type { Agent } from '../agent.ts';
import { windowsOf } from './account/allowance.ts';
import { spendingKeyCauses } from './account/api-key.ts';
import { checkLogin, openRoutes } from './account/login.ts';
import { PASSED_THROUGH } from './account/routes.ts';
import {
  askUsage,
  ATTESTATION_FILE,
  attestationExpiry,
  attestationPath,
  creditsCauses,
  forgetCreditsSeen,
  lastSessionMs,
  readAllowance,
  readAttestation,
} from './account/subscription.ts';
import { proposeEdits } from './claude-md/edits.ts';
import { readArm } from './claude-md/load.ts';
import { examine } from './examine.ts';
import { executables } from './executables.ts';
import { askWhatApplies, currentSetting } from './inspect.ts';
import { trialShell } from './rehearsal/proof.ts';
import { SECRET_VARIABLES } from './session/environment.ts';
import { launchTrial, readSteps, readTrial } from './session/trial.ts';
import { keysToApply, settingsFileOf } from './settings.ts';
import { carriedSettings } from './setup/settings.ts';
import { presentParts, readSetup } from './setup/snapshot.ts';
import { settingsWithout } from './setup/without.ts';
import { findRequests } from './transcripts/requests.ts';
import { whatChanged } from './upgrade/history.ts';
import { summariseChanges } from './upgrade/report.ts';

export const claude: Agent = {
  name: 'claude',
  executables,
  // A copy of the login token would outrank the user's own for ever.
  variables: PASSED_THROUGH.filter((name) => !SECRET_VARIABLES.includes(name)),
  async describeUpgrade(...asked) {
    const changes = await whatChanged(...asked);
    return changes && summariseChanges(changes);
  },

  loginFaults: async (client) => [...(await checkLogin(client)), ...openRoutes()],
  attestation: {
    name: ATTESTATION_FILE,
    locate: attestationPath,
    read: readAttestation,
    expiry: attestationExpiry,
  },
  requireRoute({ metered, creditsEnabled }) {
    const causes = [...openRoutes(), ...(metered ? spendingKeyCauses() : creditsCauses(creditsEnabled))];
    if (causes.length > 0) throw new ExplainedError(...causes);
  },
  forgetCredits: forgetCreditsSeen,
  askUsage,
  windows: (model) => windowsOf(readAllowance(), model),
  usageReadAtMs: () => readAllowance().read_at_ms,
  requestCost: async (...asked) => (await import('./audit/list-price.ts')).requestCost(...asked),
  lastSessionMs,

  check: examine,
  trialShell,
  whatApplies: askWhatApplies,
  readArm,
  launch: launchTrial,
  read: readTrial,
  readSteps,

  currentSetting,
  readSetup,
  presentParts,
  settingsChangedBy: ({ setup, settings }) =>
    [settingsWithout(setup?.left_out ?? []), settings ?? {}].flatMap(carriedSettings).map(({ name }) => name),
  findRequests,

  scopes: ['project', 'team', 'user'],
  settingsFile: settingsFileOf,
  keysToApply,
  instructionEdits: proposeEdits,
  outrankedBy: 'CLAUDE_CODE_EFFORT_LEVEL, ANTHROPIC_MODEL or another settings file that sets them',
};
