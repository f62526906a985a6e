// All that the rest of the code knows of a coding agent. Each folder beside this file offers one.
// Only `launch` can reach a model. Everything else is free.
import type { Cause } from '../core/errors.ts';
import type { Preflight } from '../core/evidence/results.ts';
import type { AgentName, NamesAgent } from '../core/experiment/agents.ts';
import type { Arm, ArmSpec } from '../core/experiment/arm.ts';
import type { Limits } from '../core/experiment/limits.ts';
import type { Settings, Wanted } from '../core/experiment/parts/part.ts';
import type { ArmSetup } from '../core/experiment/parts/setup.ts';
import type { PlanWindow } from '../core/run/allowance.ts';
import type { Cutoff, Ending } from '../core/run/ending.ts';
import type { RequestCost } from '../core/run/request-cost.ts';
import type { Usage, Exchange, ModelStep, Repair } from '../core/run/trial.ts';
import type { Snapshot, StoredPart } from '../core/setup/parts.ts';
import type { SoughtCommit } from '../core/tasks/making/request.ts';
import type { Sandbox, Workspace } from '../host/system/sandbox/folders.ts';
import type { TrialShell } from '../host/system/sandbox/proof.ts';
import type { TextEdit } from '../host/system/text-edit.ts';
import type { Checks } from './shared/checks.ts';
import type { Executables, Client } from './shared/executables.ts';

export interface Agent extends Installation, Account, Trials, OwnSetup, Applying {}

/** Commands and workers get this from `index.ts`, and hand it down. */
export interface Agents {
  of: (arm: NamesAgent) => Agent;
  all: Agent[];
}

interface Installation {
  name: AgentName;
  executables: Executables;
  /** The variables of the user's shell that it needs, for a service to keep. None holds a secret. */
  variables: string[];
  /** Records what this client sends to a model, and says how that differs from the version before. */
  describeUpgrade?(
    client: Client,
    model: string,
    sandbox: Sandbox,
    signal?: AbortSignal,
  ): Promise<string | undefined>;
}

/** Who pays, and how much of the plan's allowance is left. */
interface Account {
  /** Why the client would not run on the user's subscription. */
  loginFaults(client: Client): Promise<Cause[]>;
  /** For an agent that cannot tell by itself: the user's own statement that their plan covers the calls. */
  attestation?: {
    name: string;
    locate(projectDir: string): string;
    /** Throws unless it is valid. */
    read(path: string): unknown;
    expiry(projectDir: string): { checkedAt: string; daysLeft: number } | undefined;
  };
  /** Throws if a call could cost money unasked. It starts no client, and is asked before and after each trial. */
  requireRoute(asked: { metered?: boolean | undefined; creditsEnabled: boolean }): void;
  /** The user says that the paid credits which were seen are off now. The client is asked again before any call. */
  forgetCredits(): void;
  /** Asks for the plan's usage, unless that was done lately and not before `sinceMs`. */
  askUsage(client: Client, sinceMs: number): Promise<void>;
  /** The plan's windows that bind this model, as last reported. */
  windows(model: string): PlanWindow[];
  /** When those windows were last known to be fresh, or 0. */
  usageReadAtMs(): number;
  /** When one of the user's own sessions last did something, or 0. A trial is not among them. */
  lastSessionMs(): number;
}

interface Trials {
  /** Checks the login, and proves each arm's model, effort and sandbox. Faults go to `subject.checks`. */
  check(subject: Subject): Promise<Findings>;
  /** Runs commands where a trial's would run. */
  trialShell(client: Client, model: string, sandbox: Sandbox, signal?: AbortSignal): TrialShell;
  /** The model and effort that the client would use for an arm, whether or not they are what it asks for. */
  whatApplies(client: Client, arm: ArmSpec, sandbox: Sandbox): Promise<Applied>;
  /** Adds what an arm refers to, for the plan to freeze. `earlier` is the same arm in a run that this one builds on. */
  readArm(spec: ArmSpec, projectDir: string, earlier?: Arm): Arm;
  /** Runs one session to its end. */
  launch(job: Job): Promise<Ended>;
  /** How a session ended, from its stored output alone. */
  read(output: StoredOutput): Ended & { exchanges: Exchange[] };
  /** What the model said and did in a session, from its stored output. */
  readSteps(outputPrefix: string): ModelStep[];
}

/** What the user's own sessions have. */
interface OwnSetup {
  /** The model and effort that the agent's plain command uses in this folder. */
  currentSetting(projectDir: string): Promise<CurrentSetting>;
  /** Takes a snapshot of what those sessions load, and gives each arm with `setup: mine` its share by name. */
  readSetup(
    sandbox: Sandbox,
    arms: [ArmSpec, ...ArmSpec[]],
    known: KnownSetup,
  ): Promise<{ snapshot: Snapshot; setups: Map<string, ArmSetup> }>;
  /** The parts as they are now, and the size of a first request with them. It starts no server and runs no hook. */
  presentParts(
    where: { projectDir: string; model: string; client?: Client | undefined },
    withHooks: boolean,
  ): Promise<{ parts: StoredPart[]; tokens: number }>;
  /** The names of the parts of kind `setting` that applying this arm changes. */
  settingsChangedBy?(arm: Arm): string[];
  /** From its transcripts, for the sessions in that folder, or in any. Undefined if a price is unknown. */
  requestCost?: (
    projectDir: string | undefined,
    fromMs: number,
    toMs: number,
  ) => Promise<RequestCost | undefined>;
  /** From its transcripts, what the user typed to have each commit made, by the commit's id. */
  findRequests?: (
    commits: SoughtCommit[],
    root: string,
    signal?: AbortSignal,
  ) => Promise<Map<string, string[]>>;
}

/** What `calibrate apply` is to write. It makes the changes itself, and can undo them. */
interface Applying {
  /** Those that it has a file for. The first is the default. */
  scopes: [Scope, ...Scope[]];
  /** A JSON or TOML file. */
  settingsFile(scope: Scope, projectDir: string): string;
  /** The keys that turn the baseline into the candidate, in a file that now holds `present`. */
  keysToApply(arms: Switch, present: Settings, scope: Scope): Wanted[];
  instructionEdits?(arms: Switch, projectDir: string, scope: Scope): InstructionEdits;
  /** What can outrank the model and effort in that file, worded to follow "Look for". */
  outrankedBy: string;
}

export interface Subject {
  projectDir: string;
  /** This agent's arms. None if its client was not found. */
  arms: { arm: ArmSpec; client: Client }[];
  /** Undefined if it could not be opened. */
  sandbox: Sandbox | undefined;
  checks: Checks;
  rehearsal: boolean;
  /** The stored API key is to pay, in place of the subscription. */
  metered?: boolean | undefined;
  creditsEnabled: boolean;
  /** The verdict rests on which arm costs fewer dollars. */
  comparesDollars: boolean;
  /** The rule can give no verdict on a trial whose cost is unknown. */
  needsCost: boolean;
  /** The experiment has arms on another agent too. */
  besideOthers: boolean;
  /** How to run these arms on another model, for a plan that does not include theirs. */
  otherModel: string;
  signal?: AbortSignal | undefined;
}

export type Applied = Preflight['applied'][string];

export interface Findings {
  /** By arm. */
  applied: Record<string, Applied>;
  /** The variables of the user's shell that could change the route, and that the client is given. */
  passedThrough: string[];
  /** The evidence of who pays. */
  payment: Partial<
    Pick<
      Preflight,
      'plan_tier' | 'fable_access' | 'usage_credits_enabled_for_project' | 'attestation' | 'reported_plans'
    >
  >;
}

/** What the client must say of itself before a trial gets its prompt. */
export interface Expected extends Applied {
  arm: string;
  version: string;
  rehearsal: boolean;
  /** The stored API key pays, and nothing else may. */
  metered?: boolean | undefined;
}

/** One session of a trial. */
export interface Job {
  client: Client;
  arm: Arm;
  /** The run's snapshot of the user's set-up, if an arm has it. */
  snapshot?: Snapshot | undefined;
  expected: Expected;
  /** What `check` found as the run began. */
  payment: Findings['payment'];
  /** The user lets the run go on though paid credits could take over. */
  creditsEnabled: boolean;
  sandbox: Sandbox;
  /** A folder of this attempt's own, around the workspace. */
  scratch: string;
  workspace: Workspace;
  messages: string[];
  limits: Limits;
  /** What is left of the run's cap, if that may not hold a whole trial. */
  budgetUsd: number | undefined;
  /** In a rehearsal, what the scripted model does. */
  script: ModelScript | null;
  /** The client's output goes to files whose paths begin with this. */
  outputPrefix: string;
  /** Told when the client is known to be the run's own, just before it starts. */
  onStart(): void;
  onTurn(modelCalls: number): void;
  /** Told before the client is interrupted. */
  onCutoff(cutoff: Cutoff): void;
  /** Told at once that paid credit has taken over. */
  onOverage(): void;
  signal: AbortSignal | undefined;
}

/** A repair, or a reply to each message. `scale` multiplies the scripted model's tokens. */
export interface ModelScript {
  act: Repair | string[];
  scale: number;
}

export interface StoredOutput {
  outputPrefix: string;
  arm: Arm;
  expected: Pick<Expected, 'model' | 'version' | 'metered'>;
  messageCount: number;
  /** Given for a session whose worker died: what it had recorded, and whether the work is still there. */
  orphan?: { cutoff: Cutoff | null; hasWorkspace: boolean; wallClockMs: number };
}

export interface Ended {
  ending: Ending;
  cutoff: Cutoff | null;
  /** Its cost is null where that is unknown. */
  usage: Usage;
  /** The cost when it was last known, which is all there is of a session that broke off. */
  lastCostUsd: number | undefined;
  /** The client's last word, as it wrote it. */
  resultLine: string;
}

export interface CurrentSetting {
  model: string;
  /** It may be one that no arm can have. */
  effort: string | null;
}

export interface KnownSetup {
  client?: Client | undefined;
  /** By name, for the arms that run on another version. */
  armClients?: Map<string, Client> | undefined;
  /** Hears which servers are about to be started. */
  tell?: (line: string) => void;
  /** A run that builds on another keeps that run's snapshot. */
  earlier?: { snapshot: Snapshot; arms: Arm[]; version: string } | undefined;
  signal?: AbortSignal | undefined;
}

/** One person's settings for a project, those that its team commits, or the user's for all projects. */
export type Scope = 'project' | 'team' | 'user';

/** The arms of a verdict, each with the model that the client resolved for it. */
export interface Switch {
  baseline: Arm;
  candidate: Arm;
}

export interface InstructionEdits {
  edits: TextEdit[];
  /** The steps for which no edit is sure to give what was tested. */
  byHand: string[];
}
