import * as z from 'zod';
import type { Expectation } from '../../core/claude/handshake.ts';
import { ExplainedError } from '../../core/errors.ts';
import { Preflight } from '../../core/evidence/results.ts';
import type { Arm } from '../../core/experiment/arm.ts';
import { armsOf, type Plan } from '../../core/experiment/plan.ts';
import { bindRule } from '../../core/rules/index.ts';
import type { Rule } from '../../core/rules/rule.ts';
import type { Client } from '../claude/agent.ts';
import { readJson, readJsonIfPresent } from '../system/files.ts';
import { openSandbox, type Sandbox } from '../system/sandbox/folders.ts';
import { openFrozenTask } from '../tasks/frozen.ts';
import type { FrozenTask, TaskProof } from '../tasks/task.ts';
import { answersTo, loadExperiment, type LoadedExperiment } from './experiments.ts';
import type { Run } from './run.ts';
import { Spending } from './spending.ts';

const ClientFile = z.object({
  format: z.literal(1),
  path: z.string(),
  version: z.string(),
  version_output: z.string(),
  build: z.string(),
});

/** A run while one process works on it: its snapshots, read once, and the signal that stops the work. */
export class RunContext {
  readonly run: Run;
  readonly signal: AbortSignal | undefined;
  readonly spending: Spending;
  private bound: { rule: Rule; plan: Plan } | undefined;
  private readonly done = new Map<string, Promise<unknown>>();

  constructor(run: Run, signal?: AbortSignal) {
    this.run = run;
    this.signal = signal;
    this.spending = new Spending(run);
  }

  get plan(): Plan {
    return this.frozen().plan;
  }

  get rule(): Rule {
    return this.frozen().rule;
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
    return this.once(`proof ${name}`, async () => (await this.task(name)).prove(this.signal));
  }

  /** What the client must say of itself before a trial of this arm gets its prompt. */
  expected(arm: string): Expectation {
    const { model, effort } = this.preflight().applied[arm] ?? this.arm(arm);
    return { arm, model, effort, version: this.plan.client_version, rehearsal: this.plan.rehearsal };
  }

  preflight(): Preflight {
    return readJson(this.run.path('preflight.json'), Preflight);
  }

  /** The experiment's files as they are now. Only the gates before the plan is frozen need them. */
  async liveExperiment(): Promise<LoadedExperiment> {
    const { experiment, experiment_hash } = this.run.record();
    const loaded = await loadExperiment(this.run.projectDir, experiment);
    if (answersTo(loaded, experiment_hash)) return loaded;
    throw new ExplainedError({
      problem: `The experiment ${experiment} was edited as the run began.`,
      remedy: 'Run it again.',
    });
  }

  private frozen(): { rule: Rule; plan: Plan } {
    const plan = this.bound?.plan ?? this.run.plan();
    if (!plan) throw new Error('The run has no plan yet.');
    return (this.bound ??= bindRule(plan));
  }
}

/** The executable that the run uses. */
export function clientOf(run: Run): Client | undefined {
  const stored = readJsonIfPresent(run.path('client.json'), ClientFile);
  return (
    stored && {
      path: stored.path,
      version: stored.version,
      versionOutput: stored.version_output,
      build: stored.build,
    }
  );
}

export function storeClient(run: Run, { versionOutput, ...client }: Client): void {
  run.writeJson('client.json', { format: 1, ...client, version_output: versionOutput });
}
