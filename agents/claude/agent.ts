// All that a run needs of Claude Code. Another coding agent would be another folder that offers the same.
import { ExplainedError } from '../../core/errors.ts';
import type { Arm, ArmSpec } from '../../core/experiment/arm.ts';
import type { PlanWindow } from '../../core/run/allowance.ts';
import type { Exchange, ModelStep } from '../../core/run/trial.ts';
import { pinClient, type Client } from '../shared/executables.ts';
import { windowsOf } from './account/allowance.ts';
import { spendingKeyCauses } from './account/api-key.ts';
import { openRoutes } from './account/login.ts';
import {
  askUsage,
  ATTESTATION_FILE,
  attestationPath,
  creditsCauses,
  lastSessionMs,
  readAllowance,
  readAttestation,
} from './account/subscription.ts';
import { readArm, refuseKeysInClaudeMd } from './claude-md/load.ts';
import { examineMachine } from './examine.ts';
import {
  launchTrial,
  readSteps,
  readTrial,
  type Ended,
  type Job,
  type StoredOutput,
} from './session/trial.ts';
import { presentParts, readSetup } from './setup/snapshot.ts';

export type { Client };

export interface Agent {
  /** Everything that must hold before a model is called. It goes on past a fault, so as to name them all. */
  check: typeof examineMachine;
  /** The user's own statement that their plan covers the calls, which a run freezes. */
  attestation: { name: string; locate(projectDir: string): string; read(path: string): unknown };
  /** Reads the files that an arm names. `earlier` is the same arm in a run that this one builds on. */
  readArm(spec: ArmSpec, projectDir: string, earlier?: Arm): Arm;
  /** Throws if one of those files holds a key. */
  refuseKeys(arms: ArmSpec[], projectDir: string): Promise<void>;
  /** Takes a snapshot of what the user's own sessions load, and gives each arm its share. Free. */
  readSetup: typeof readSetup;
  /** The parts of that set-up as they are now. It starts no server. */
  presentParts: typeof presentParts;
  /** The executable for a new run: a copy that no upgrade touches, where one can be made. */
  pin(client: Client): Promise<Client>;
  /** Asks for the plan's usage, unless that was done lately and not before `sinceMs`. Free. */
  askUsage(client: Client, sinceMs: number): Promise<void>;
  /** The plan's windows that bind this model, as last reported. */
  windows(model: string): PlanWindow[];
  /** When those windows were last known to be fresh, or 0. */
  usageReadAtMs(): number;
  /** When one of the user's own sessions last did something, or 0. A trial is not among them. */
  lastSessionMs(): number;
  /** Throws if a call could cost money unasked. */
  requireRoute(asked: { metered?: boolean | undefined; creditsEnabled: boolean }): void;
  /** Runs one session to its end. */
  launch(job: Job): Promise<Ended>;
  /** How a session ended, from its stored output alone. */
  read(output: StoredOutput): Ended & { exchanges: Exchange[] };
  /** What the model said and did in a session, from its stored output. */
  readSteps(outputPrefix: string): ModelStep[];
}

export const agent: Agent = {
  check: examineMachine,
  attestation: { name: ATTESTATION_FILE, locate: attestationPath, read: readAttestation },
  readArm,
  refuseKeys: refuseKeysInClaudeMd,
  readSetup,
  presentParts,
  pin: pinClient,
  askUsage,
  windows: (model) => windowsOf(readAllowance(), model),
  usageReadAtMs: () => readAllowance().read_at_ms,
  lastSessionMs,
  requireRoute({ metered, creditsEnabled }) {
    const causes = [...openRoutes(), ...(metered ? spendingKeyCauses() : creditsCauses(creditsEnabled))];
    if (causes.length > 0) throw new ExplainedError(...causes);
  },
  launch: launchTrial,
  read: readTrial,
  readSteps,
};

export type { Ended, Job };
