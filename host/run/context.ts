import * as z from 'zod';
import type { Agent, Agents, Expected } from '../../agents/agent.ts';
import type { Client } from '../../agents/shared/executables.ts';
import { ExplainedError } from '../../core/errors.ts';
import { Preflight } from '../../core/evidence/results.ts';
import type { Arm } from '../../core/experiment/arm.ts';
import { armsOf, clientVersionOf, type Plan } from '../../core/experiment/plan.ts';
import { firstTrials, specifyTrial } from '../../core/rules/index.ts';
import type { Capacity } from '../../core/run/run.ts';
import type { TrialSpec } from '../../core/run/trial.ts';
import { readJson, readJsonIfPresent } from '../system/files.ts';
import { openSandbox, type Sandbox } from '../system/sandbox/folders.ts';
import { openFrozenTask } from '../tasks/frozen.ts';
import type { FrozenTask, TaskProof } from '../tasks/task.ts';
import { loadExperiment, type LoadedExperiment } from './experiments.ts';
import type { Run } from './run.ts';
import { jobsOf, Spending } from './spending.ts';
import { recordOf, type Reading } from './store.ts';
import { counts, readAttempts, readTrialResult, readTrialSpecs } from './trial-files.ts';

const StoredClient = z.object({
  path: z.string(),
  version: z.string(),
  version_output: z.string(),
  build: z.string(),
});

const ClientFile = StoredClient.extend({
  format: z.literal(1),
  /** By name, for the arms that ask for a version. */
  arms: z.record(z.string(), StoredClient).default({}),
});

/** A run while one process works on it: its snapshots, read once, and the signal that stops the work. */
export class RunContext {
  readonly run: Run;
  readonly agents: Agents;
  readonly signal: AbortSignal | undefined;
  readonly spending: Spending;
  /** Set once a gate has parked the run, so that a trial which is still waiting for its turn does not start. */
  isParking = false;
  /** The last line of progress that was shown. */
  progress: string | undefined;
  private frozen: Plan | undefined;
  private paidFor: Reading[] | undefined;
  private specs: TrialSpec[] | undefined;
  private readonly done = new Map<string, Promise<unknown>>();

  constructor(run: Run, agents: Agents, signal?: AbortSignal) {
    this.agents = agents;
    this.run = run;
    this.signal = signal;
    this.spending = new Spending(run);
  }

  get plan(): Plan {
    this.frozen ??= this.run.plan();
    if (!this.frozen) throw new Error('The run has no plan yet.');
    return this.frozen;
  }

  /** The trials that have a label so far. */
  trials(): TrialSpec[] {
    if (this.specs) return this.specs;
    const stored = readTrialSpecs(this.run);
    const unbegun = firstTrials(this.plan).filter(
      ({ label }) => !stored.some((trial) => trial.label === label),
    );
    return (this.specs = [...stored, ...unbegun]);
  }

  /** The graded trials that this run paid for, with how full the week was after each. */
  readings(): Reading[] {
    return (this.paidFor ??= recordOf(this.run.id).graded.filter(({ trial }) => !trial.kept_from));
  }

  /** An arm's trial in a pair. One that is new gets the next number. */
  trial(pair: number, arm: string): TrialSpec {
    const known = this.trials().find((trial) => trial.pair === pair && trial.arm === arm);
    if (known) return known;
    const last = this.trials().reduce((most, { number }) => Math.max(most, number), 0);
    const trial = specifyTrial(this.plan, pair, arm, last + 1);
    this.trials().push(trial);
    return trial;
  }

  agent(arm: string): Agent {
    return this.agents.of(this.arm(arm));
  }

  client(arm: string): Client {
    const client = armClientsOf(this.run).get(arm) ?? clientOf(this.run);
    if (!client) throw new Error('The run has no client yet.');
    return client;
  }

  /** The model that the client makes of an arm's. */
  modelOf(arm: string): string {
    return this.expected(arm).model;
  }

  arm(name: string): Arm {
    const arm = armsOf(this.plan).find((each) => each.name === name);
    if (!arm) throw new Error(`The plan has no arm ${name}.`);
    return arm;
  }

  /** Does `work` once for all who ask under this name. A failure is forgotten, so that a retry tries again. */
  once<Result>(name: string, work: () => Promise<Result>): Promise<Result> {
    const known = this.done.get(name) as Promise<Result> | undefined;
    if (known) return known;
    const begun = work();
    this.done.set(name, begun);
    begun.catch(() => this.done.delete(name));
    return begun;
  }

  sandbox(): Promise<Sandbox> {
    return this.once('sandbox', () => openSandbox(this.run.projectDir));
  }

  task(name: string): Promise<FrozenTask> {
    const { run } = this;
    return this.once(`task ${name}`, async () =>
      openFrozenTask(
        run.path('pre-artifacts', 'tasks', name),
        run.path('fixture', name),
        await this.sandbox(),
      ),
    );
  }

  prove(name: string): Promise<TaskProof> {
    return this.once(`proof ${name}`, async () => {
      const task = await this.task(name);
      if (task.obstacle) throw new ExplainedError(task.obstacle);
      return task.prove(this.signal);
    });
  }

  expected(arm: string): Expected {
    const { model, effort } = this.preflight().applied[arm] ?? this.arm(arm);
    const { rehearsal, metered } = this.plan;
    return { arm, model, effort, version: clientVersionOf(this.plan, arm), rehearsal, metered };
  }

  preflight(): Preflight {
    return preflightOf(this.run);
  }

  /** The experiment's files as they are now. Only the gates before the plan is frozen need them. */
  async liveExperiment(): Promise<LoadedExperiment> {
    const { experiment, experiment_hash } = this.run.record();
    const loaded = await loadExperiment(this.run.projectDir, experiment);
    if (loaded.hash === experiment_hash) return loaded;
    throw new ExplainedError({
      problem: `The experiment ${experiment} was edited as the run began.`,
      remedy: 'Run it again.',
    });
  }
}

export const preflightOf = (run: Run) => readJson(run.path('preflight.json'), Preflight);

const readClients = (run: Run) => readJsonIfPresent(run.path('client.json'), ClientFile);

function fromStored({ path, version, version_output, build }: z.infer<typeof StoredClient>): Client {
  return { path, version, versionOutput: version_output, build };
}

/** The executable that the run uses for every arm that asks for no other. */
export function clientOf(run: Run): Client | undefined {
  const stored = readClients(run);
  return stored && fromStored(stored);
}

/** By name, the executables of the arms that ask for a version. */
export function armClientsOf(run: Run): Map<string, Client> {
  return new Map(Object.entries(readClients(run)?.arms ?? {}).map(([arm, each]) => [arm, fromStored(each)]));
}

export function storeClient(run: Run, client: Client, armClients: Map<string, Client> = new Map()): void {
  const toStored = ({ versionOutput, ...rest }: Client) => ({ ...rest, version_output: versionOutput });
  const arms = Object.fromEntries([...armClients].map(([arm, each]) => [arm, toStored(each)]));
  run.writeJson('client.json', { format: 1, ...toStored(client), ...(armClients.size > 0 && { arms }) });
}

export const gradedTrials = (context: RunContext) =>
  context.trials().flatMap(({ label }) => readTrialResult(context.run, label) ?? []);

export const capacityOf = ({ run, plan, spending }: RunContext): Capacity => ({
  jobs: jobsOf(run),
  spentUsd: spending.total(plan.limits).spentUsd,
});

/** The pairs with a trial that has been paid for and has no grade. */
export function ungradedPairs(context: RunContext): number[] {
  const { run } = context;
  const ungraded = context
    .trials()
    .filter(({ label }) => !readTrialResult(run, label) && readAttempts(run, label).some(counts));
  return [...new Set(ungraded.map(({ pair }) => pair))];
}
