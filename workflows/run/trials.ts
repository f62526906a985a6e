import { condition, defineSignal, setHandler } from '@temporalio/workflow';
import { DueTrials, Halt, RunRequest, type DueTrial } from '../../core/run/run.ts';
import type { Story } from '../story.ts';
import { gate } from './policies.ts';

/** Sent when the user runs the experiment again, perhaps with another reserve. The worker checks afresh. */
const resumed = defineSignal('resumed');

export function describePair(trial: DueTrial | undefined): string {
  return trial?.pair ? `pair ${trial.pair} (${trial.task})` : `trial ${trial?.number}`;
}

/** Runs a workflow's trials: one after another, or with several jobs side by side and ahead of their turn. */
export class Trials {
  private readonly request: RunRequest;
  private readonly story: Story;
  private resumptions = 0;
  private sleeping = 0;

  private jobs = 1;
  private queue: DueTrial[] = [];
  /** By trial number: why it will never count, null once it does, or undefined while it is under way. */
  private readonly begun = new Map<number, Halt | null | undefined>();
  /** A trial holds a job until its client ends, and is `underWay` until it is graded. */
  private jobsTaken = 0;
  private underWay = 0;
  private closed = false;
  private failed: { error: unknown } | undefined;

  constructor(request: RunRequest, story: Story) {
    this.request = request;
    this.story = story;
  }

  isWaiting(): boolean {
    return this.sleeping > 0 && this.sleeping >= this.jobsTaken;
  }

  /** Returns when the step's own trials count, or says why one never will. */
  async run({ trials, parallel }: DueTrials): Promise<Halt | null> {
    if (!parallel) {
      let halt: Halt | null | undefined = null;
      for (const trial of trials) halt ??= await this.attemptUntilCounted(trial);
      return halt ?? null;
    }

    this.jobs = parallel.jobs;
    this.queue = [...trials, ...parallel.ahead].filter(({ number }) => !this.begun.has(number));
    this.fillJobs();
    const ends = () => trials.map(({ number }) => this.begun.get(number));
    await condition(() => Boolean(this.failed) || ends().some(Boolean) || !ends().includes(undefined));
    if (this.failed) throw this.failed.error;
    const halt = ends().find(Boolean) ?? null;
    if (halt) await this.windDown();
    return halt;
  }

  /** Starts nothing more, and waits for what is under way. A later `run` finds their results on disk. */
  async windDown(): Promise<void> {
    if (this.begun.size === 0) return;
    this.closed = true;
    await condition(() => this.underWay === 0);
    this.queue = [];
    this.begun.clear();
    this.closed = false;
  }

  showGrade({ number, passed }: { number: number; passed: boolean }): void {
    this.story.add(`Trial ${number}`, passed ? ', passed' : ', failed');
  }

  private fillJobs(): void {
    // Trials after one that will never count would be paid for in vain.
    const halted = Math.min(...[...this.begun].flatMap(([number, halt]) => (halt ? [number] : [])));
    while (!this.closed && !this.failed && this.jobsTaken < this.jobs) {
      const trial = this.queue.shift();
      if (!trial || trial.number > halted) return;
      this.runAndGrade(trial).catch((error: unknown) => (this.failed ??= { error }));
    }
  }

  private async runAndGrade(trial: DueTrial): Promise<void> {
    const { runId, machine } = this.request;
    this.begun.set(trial.number, undefined);
    this.jobsTaken++;
    this.underWay++;
    try {
      const halt = await this.attemptUntilCounted(trial).finally(() => this.jobsTaken--);
      if (halt) this.begun.set(trial.number, halt);
      this.fillJobs();
      if (halt !== null) return;
      await gate(
        'grade',
        `grade ${trial.arm}, ${describePair(trial)} on ${machine}`,
      )({ runId, trial: trial.number });
      this.begun.set(trial.number, null);
    } finally {
      this.underWay--;
    }
  }

  /** Sleeps durably through voids and plan limits. Undefined if the run wound down first. */
  private async attemptUntilCounted(trial: DueTrial): Promise<Halt | null | undefined> {
    const { runId, machine } = this.request;
    const { number, arm } = trial;
    const show = (text: string) =>
      this.story.show(`Trial ${number}`, `${arm}, ${describePair(trial)}, ${text}`);
    const isUnwanted = () => this.closed || Boolean(this.failed);

    while (!isUnwanted()) {
      show('running');
      const result = await gate(
        'runArm',
        `run ${arm}, ${describePair(trial)} on ${machine}`,
      )({ runId, trial: number });
      if (result.outcome === 'halted') {
        show(`halted (${result.halt})`);
        return result.halt;
      }
      if (result.outcome === 'counted') {
        show(
          `${result.turns ?? '?'} turns, ${result.totalTokens ?? '?'} tokens, $${result.costUsd?.toFixed(4) ?? '?'}`,
        );
        return null;
      }

      show(`${result.outcome} until ${new Date(result.untilMs).toISOString()}. ${result.reason}`);
      const before = this.resumptions;
      // Here and no earlier: in stored histories a signal that came before the first wait ends that wait.
      setHandler(resumed, () => {
        this.resumptions++;
      });
      this.sleeping++;
      const waitMs = Math.max(1, result.untilMs - Date.now());
      await condition(() => this.resumptions > before || isUnwanted(), waitMs, { summary: result.reason });
      this.sleeping--;
    }
    return undefined;
  }
}
