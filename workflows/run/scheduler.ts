import { ActivityFailure, condition, isCancellation, sleep, workflowInfo } from '@temporalio/workflow';
import * as z from 'zod';
import { heldForTrialUsd } from '../../core/experiment/limits.ts';
import { procedureOf, trialKey } from '../../core/rules/procedures.ts';
import type { Pair, Procedure, PublicPlan } from '../../core/rules/rule.ts';
import type { Position } from '../../core/run/position.ts';
import { ArmOutcome, Capacity, type Halt } from '../../core/run/run.ts';
import { TrialResult } from '../../core/run/trial.ts';
import { checkedInput } from '../input.ts';
import type { UiDetails } from '../ui.ts';
import { gate } from './policies.ts';
const MAX_HISTORY_EVENTS = 2000;

/** A machine that runs pairs. All trials of a pair run on one. */
export interface Member extends Capacity {
  name: string;
  runId: string;
  /** It starts nothing before then, as at a plan limit. */
  waitsUntilMs?: number | undefined;
  /** Why it starts nothing more. */
  stopped?: Halt | ActivityFailure;
}

interface Assignment {
  member: Member;
  /** Its trials that have yet to end. Each holds its whole cap, and while there are any the pair holds a job. */
  trialsLeft: number;
}

/** The one place that decides what starts next. It counts pairs in their registered order, however they finish. */
export class Scheduler {
  private readonly procedure: Procedure;
  private readonly plan: PublicPlan;
  private state: unknown;
  private readonly details: UiDetails;
  private readonly members = new Map<string, Member>();
  /** By pair number. */
  private readonly underWay = new Map<number, Assignment>();
  /** The graded trials that have yet to count. */
  private readonly graded = new Map<string, TrialResult>();
  private changes = 0;
  private wakes = 0;
  private fault: { error: unknown } | undefined;

  constructor({ plan, state, uncounted }: Position, details: UiDetails) {
    ({ procedure: this.procedure, plan: this.plan } = procedureOf(plan));
    this.state = state;
    this.details = details;
    this.accept(uncounted);
  }

  /** `ungraded` are the pairs in which it has paid for a trial that was never graded. */
  join(member: Member, ungraded: number[]): void {
    this.members.set(member.name, member);
    for (const number of ungraded) this.assign(member, { number, arms: [] });
  }

  /** Has a member that is waiting ask its machine again. */
  wake(name: string): void {
    const member = this.members.get(name);
    if (member) member.waitsUntilMs = undefined;
    this.wakes++;
    this.changes++;
  }

  isWaiting(): boolean {
    return this.underWay.size === 0;
  }

  /** Returns once nothing is under way: null if the rule has ended, or else why no more can start. Throws if the run parks. */
  async run(): Promise<Halt | 'long_history' | null> {
    for (;;) {
      const seen = this.changes;
      const due = this.countFinishedPairs();
      const working = [...this.members.values()].filter(({ stopped }) => !stopped);
      const isLong = workflowInfo().historyLength > MAX_HISTORY_EVENTS;
      if (due && working.length > 0 && !isLong && !this.fault) this.startPairs(working);
      else if (this.underWay.size === 0) return this.ending(Boolean(due));

      const waits = working.flatMap(({ waitsUntilMs = 0 }) =>
        waitsUntilMs > Date.now() ? waitsUntilMs - Date.now() : [],
      );
      const hasChanged = () => this.changes !== seen;
      await (waits.length > 0
        ? condition(hasChanged, Math.min(...waits), { summary: 'waiting' })
        : condition(hasChanged));
    }
  }

  position(name: string): Position {
    const { plan, state } = this;
    const { jobs = 1, spentUsd = 0 } = this.members.get(name) ?? {};
    return { plan, state, uncounted: [...this.graded.values()], ungraded: [], capacity: { jobs, spentUsd } };
  }

  private ending(isDue: boolean): Halt | 'long_history' | null {
    if (this.fault) throw this.fault.error;
    const [stopped] = [...this.members.values()].map((member) => member.stopped);
    if (typeof stopped === 'object') throw stopped;
    return isDue ? (stopped ?? 'long_history') : null;
  }

  /** Gives the pair that counts next, unless the rule has ended. */
  private countFinishedPairs(): Pair | undefined {
    for (;;) {
      const [due] = this.procedure.pairsDue(this.plan, this.state);
      if (!due || this.armsLacking(due).length > 0) return due;
      const keys = due.arms.map((arm) => trialKey(due.number, arm));
      this.state = this.procedure.fold(
        this.plan,
        this.state,
        keys.flatMap((key) => this.graded.get(key) ?? []),
      );
      for (const key of keys) this.graded.delete(key);
      this.details.show('Evidence', this.procedure.progress(this.plan, this.state).text);
    }
  }

  private armsLacking({ number, arms }: Pair): string[] {
    return arms.filter((arm) => !this.graded.has(trialKey(number, arm)));
  }

  private startPairs(members: Member[]): void {
    // Far enough to keep each job busy behind a slow pair. What runs past a verdict is paid for in vain, so no further.
    let room = 2 * members.reduce((sum, { jobs }) => sum + jobs, 0) - 1;
    for (const due of this.procedure.pairsDue(this.plan, this.state)) {
      if (room-- === 0) return;
      const pair = { ...due, arms: this.armsLacking(due) };
      if (pair.arms.length === 0 || this.underWay.has(pair.number)) continue;
      const member = members.find((each) => this.canTake(each, pair));
      if (!member) return;
      this.assign(member, pair);
    }
  }

  /** Beside others, a pair starts only if the cap holds all their trials whole. So the jobs never change a result. */
  private canTake(member: Member, { arms }: Pair): boolean {
    const own = [...this.underWay.values()].filter((pair) => pair.member === member);
    const trials = own.reduce((sum, { trialsLeft }) => sum + trialsLeft, arms.length);
    const isAffordable =
      member.spentUsd + trials * heldForTrialUsd(this.plan) <= this.plan.limits.max_cost_usd;
    const hasJob = own.filter(({ trialsLeft }) => trialsLeft > 0).length < member.jobs;
    return (member.waitsUntilMs ?? 0) <= Date.now() && hasJob && (isAffordable || own.length === 0);
  }

  private assign(member: Member, pair: Pair): void {
    const assignment = { member, trialsLeft: pair.arms.length };
    this.underWay.set(pair.number, assignment);
    this.runPair(assignment, pair)
      .catch((error: unknown) => this.stop(member, error))
      .finally(() => {
        this.underWay.delete(pair.number);
        this.changes++;
      });
  }

  private stop(member: Member, error: unknown): void {
    if (!(error instanceof ActivityFailure) || isCancellation(error)) this.fault ??= { error };
    else if (typeof member.stopped !== 'object') member.stopped = error;
  }

  /** Whatever ended is graded, even if the pair breaks off. It is then started again for the arms that it lacks. */
  private async runPair(assignment: Assignment, { number, arms }: Pair): Promise<void> {
    const { member } = assignment;
    const about = `pair ${number} (${this.procedure.taskOf(this.plan, number)}) on ${member.name}`;
    let hasEnded = arms.length === 0;
    for (const arm of arms) {
      if (
        !(await this.runTrial(member, number, arm, about).catch((error: unknown) => this.stop(member, error)))
      )
        break;
      hasEnded = true;
      assignment.trialsLeft--;
    }
    assignment.trialsLeft = 0;
    this.changes++;
    if (!hasEnded) return;
    const trials = checkedInput(
      z.array(TrialResult),
      await gate('grade', `grade ${about}`, member.runId)({ runId: member.runId, pair: number }),
    );
    const fresh = trials.filter(({ arm }) => arms.length === 0 || arms.includes(arm));
    for (const { arm, passed } of fresh)
      this.details.add(`Pair ${number}, ${arm}`, passed ? ', passed' : ', failed');
    this.accept(fresh);
  }

  private accept(trials: TrialResult[]): void {
    for (const trial of trials.toReversed()) this.graded.set(trialKey(trial.pair, trial.arm), trial);
  }

  /** Whether the trial ended. It is tried again after a void, for as long as the rule wants it. */
  private async runTrial(member: Member, pair: number, arm: string, about: string): Promise<boolean> {
    const show = (text: string) =>
      this.details.show(`Pair ${pair}, ${arm}`, `${this.procedure.taskOf(this.plan, pair)}, ${text}`);
    while (this.isWanted(member, pair, arm)) {
      show('running');
      const [progress, wakes] = [this.procedure.progress(this.plan, this.state), this.wakes];
      const answer = await gate(
        'runArm',
        `run ${arm}, ${about}`,
        member.runId,
      )({ runId: member.runId, pair, arm, progress });
      const { jobs, spentUsd } = checkedInput(Capacity, answer.capacity);
      Object.assign(member, { jobs, spentUsd: Math.max(spentUsd, member.spentUsd) });
      const result = checkedInput(ArmOutcome, answer);
      if (result.outcome === 'ended') {
        const { turns, total_tokens, cost_estimate_usd } = result;
        show(
          `${turns ?? '?'} turns, ${total_tokens ?? '?'} tokens, $${cost_estimate_usd?.toFixed(4) ?? '?'}`,
        );
        return true;
      }
      if (result.outcome === 'halted') {
        show(`halted (${result.halt})`);
        member.stopped ??= result.halt;
        return false;
      }
      show(`${result.outcome} until ${new Date(result.untilMs).toISOString()}. ${result.reason}`);
      if (result.outcome === 'void') await sleep(Math.max(1, result.untilMs - Date.now()));
      // The answer may be older than a request to ask again.
      else if (wakes === this.wakes) {
        member.waitsUntilMs = result.untilMs;
        return false;
      }
    }
    return false;
  }

  private isWanted({ stopped, waitsUntilMs = 0 }: Member, pair: number, arm: string): boolean {
    if (stopped || this.fault || waitsUntilMs > Date.now()) return false;
    for (const due of this.procedure.pairsDue(this.plan, this.state))
      if (due.number >= pair) return due.arms.includes(arm);
    return false;
  }
}
