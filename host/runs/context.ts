import * as z from 'zod';
import { ExplainedError } from '../../core/errors.ts';
import { armsOf, type Arm, type Plan } from '../../core/plan.ts';
import { Preflight } from '../../core/results.ts';
import { bindRule } from '../../core/rules/index.ts';
import type { Rule } from '../../core/rules/rule.ts';
import type { Client } from '../claude/locate.ts';
import { loadExperiment, type LoadedExperiment } from '../experiments.ts';
import { readJson, readJsonIfPresent, writeJson } from '../files.ts';
import { openSite, type Site } from '../site.ts';
import { openFrozenTask } from '../tasks/frozen.ts';
import type { FrozenTask } from '../tasks/task.ts';
import type { Run } from './run.ts';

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
  private bound: { rule: Rule; plan: Plan } | undefined;
  private opened: Promise<Site> | undefined;
  private readonly tasks = new Map<string, Promise<FrozenTask>>();

  constructor(run: Run, signal?: AbortSignal) {
    this.run = run;
    this.signal = signal;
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

  site(): Promise<Site> {
    return (this.opened ??= openSite(this.run.projectDir));
  }

  task(name: string): Promise<FrozenTask> {
    const { run } = this;
    const task =
      this.tasks.get(name) ??
      this.site().then((site) =>
        openFrozenTask(run.path('pre-artifacts', 'tasks', name), run.path('fixture', name), site),
      );
    this.tasks.set(name, task);
    return task;
  }

  preflight(): Preflight {
    return readJson(this.run.path('preflight.json'), Preflight);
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
  writeJson(run.path('client.json'), { format: 1, ...client, version_output: versionOutput });
}
