import {
  ActivityFailure,
  CancellationScope,
  condition,
  isCancellation,
  sleep,
  TimeoutFailure,
  workflowInfo,
} from '@temporalio/workflow';
import * as z from 'zod';
import { heldForTrialUsd } from '../../core/experiment/limits.ts';
import { procedureOf, trialKey } from '../../core/rules/procedures.ts';
import type { Position } from '../../core/run/position.ts';
import { ArmOutcome, Capacity, Halt } from '../../core/run/run.ts';
import { SentTrial } from '../../core/run/trial.ts';
import { checkedInput } from '../input.ts';
import type { UiDetails } from '../ui.ts';
import { gate } from './policies.ts';
import type { Pair, Procedure, PublicPlan } from '../../core/rules/rule.ts';

const MAX_HISTORY_EVENTS = 2000;

/** A machine that runs pairs. All trials of a pair run on one. */
export interface Member extends Capacity {
  name: string;
  runId: string;
  /** How long it may be silent, or waiting, before its pairs go to others. A run's only machine has no such limit. */
  patienceMs?: number | undefined;
  /** Its own cap, where that is lower than the plan's. */
  capUsd?: number | undefined;
  /** It starts nothing before then, as at a plan limit. */
  waitsUntilMs?: number | undefined;
  /** Why it starts nothing more. */
  stopped?: Halt | 'left' | 'silent' | ActivityFailure | undefined;
}

/** Who last had a pair that has yet to count, and whether a candidate had begun there or elsewhere before. */
export interface Holder {
  runId: string;
  hasBegun: boolean;
  reassigned: boolean;
}

interface Assignment {
  member: Member;
  /** Its trials that have yet to end. Each holds its whole cap, and while there are any the pair holds a job. */
  trialsLeft: number;
  scope: CancellationScope;
}

/** The one place that decides what starts next. It counts pairs in their registered order, however they finish. */
export class Scheduler {
  /** By run id. */
  readonly members = new Map<string, Member>();
  /** By pair number. */
  readonly holders = new Map<number, Holder>();
  /** Those that this execution has counted, in order. */
  readonly counted: SentTrial[] = [];
  private readonly procedure: Procedure;
  private plan: PublicPlan;
  private state: unknown;
  private readonly details: UiDetails;
  private readonly underWay = new Map<number, Assignment>();
  /** The graded trials that have yet to count. */
  private readonly graded = new Map<string, SentTrial>();
  private changes = 0;
  private wakes = 0;
  private fault: { error: unknown } | undefined;

  constructor(
    { plan, state, uncounted }: Pick<Position, 'plan' | 'state' | 'uncounted'>,
    details: UiDetails,
  ) {
    ({ procedure: this.procedure, plan: this.plan } = procedureOf(plan));
    this.state = state;
    this.details = details;
    this.accept(uncounted);
  }

  /** Takes a member on, or back, with the trials that it offers and the pairs that it has paid for and not graded. */
  join(joining: Member, offered: SentTrial[], ungraded: number[]): void {
    const member = Object.assign(this.members.get(joining.runId) ?? joining, {
      stopped: undefined,
      ...joining,
    });
    this.members.set(member.runId, member);
    // A pair that has gone to another member is that one's, whichever of them finishes first.
    const claims = (pair: number, runId = member.runId) => {
      if (this.underWay.has(pair) || this.counted.some((trial) => trial.pair === pair)) return false;
      if (!this.holders.has(pair)) this.holders.set(pair, { runId, hasBegun: true, reassigned: false });
      return this.holders.get(pair)?.runId === runId;
    };
    this.accept(offered.filter((trial) => claims(trial.pair, trial.member)));
    for (const number of ungraded) if (claims(number)) this.assign(member, { number, arms: [] });
    this.wake(member.runId);
  }

  leave(runId: string): void {
    const member = this.members.get(runId);
    if (member) member.stopped ??= 'left';
    for (const pair of this.underWay.values()) if (pair.member === member) pair.scope.cancel();
    this.changes++;
  }

  /** Has a member that is waiting ask its machine again. */
  wake(runId: string): void {
    const member = this.members.get(runId);
    if (member) member.waitsUntilMs = undefined;
    this.wakes++;
    this.changes++;
  }

  /** Counts all pairs again on other terms. Only for an execution that has every trial of the study. */
  recount(plan: PublicPlan): void {
    this.plan = plan;
    this.state = this.procedure.start(plan);
    this.accept(this.counted.splice(0));
    this.countFinishedPairs();
  }

  isWaiting(): boolean {
    return this.members.size > 0 && this.underWay.size === 0;
  }

  /** Gives the pair that counts next, unless the rule has ended. */
  countFinishedPairs(): Pair | undefined {
    for (;;) {
      const [due] = this.procedure.pairsDue(this.plan, this.state);
      if (!due || this.armsLacking(due).length > 0) return due;
      const trials = due.arms.flatMap((arm) => this.graded.get(trialKey(due.number, arm)) ?? []);
      this.state = this.procedure.fold(this.plan, this.state, trials);
      for (const { pair, arm } of trials) this.graded.delete(trialKey(pair, arm));
      this.holders.delete(due.number);
      this.counted.push(...trials);
      this.details.show('Evidence', this.procedure.progress(this.plan, this.state).text);
    }
  }

  /**
   * Starts pairs until the rule ends, the history is long or `isOver` says so, and returns once none is under way.
   * `isOver` is asked after every change.
   */
  async run(isOver: () => boolean): Promise<'rule' | 'members' | 'long_history'> {
    for (;;) {
      const seen = this.changes;
      const working = [...this.members.values()].filter(({ stopped }) => !stopped);
      const jobs = working.reduce((sum, member) => sum + member.jobs, 0);
      // Winding down leaves jobs idle, so with many it is done less often.
      const isLong = workflowInfo().historyLength > MAX_HISTORY_EVENTS * Math.min(10, Math.max(1, jobs / 8));
      const due = this.countFinishedPairs();
      const reason = isOver() || this.fault ? 'members' : isLong && 'long_history';
      if (due && !reason) this.startPairs(working, jobs);
      else if (this.underWay.size === 0) {
        if (this.fault) throw this.fault.error;
        return due && reason ? reason : 'rule';
      }
      const waits = working.flatMap(({ waitsUntilMs = 0 }) =>
        waitsUntilMs > Date.now() ? waitsUntilMs - Date.now() : [],
      );
      const hasChanged = () => this.changes !== seen;
      await (waits.length > 0
        ? condition(hasChanged, Math.min(...waits), { summary: 'waiting' })
        : condition(hasChanged));
    }
  }

  /** For a run on one machine, which ends when that stops. Null if the rule ended. Throws if the run parks. */
  async runAlone(): Promise<Halt | 'long_history' | null> {
    const [member] = this.members.values();
    const ending = await this.run(() => member?.stopped !== undefined);
    if (member?.stopped instanceof ActivityFailure) throw member.stopped;
    return ending === 'members' ? Halt.parse(member?.stopped) : ending === 'rule' ? null : ending;
  }

  position(runId = ''): Position {
    const { plan, state } = this;
    const { jobs = 1, spentUsd = 0 } = this.members.get(runId) ?? {};
    return { plan, state, uncounted: [...this.graded.values()], ungraded: [], capacity: { jobs, spentUsd } };
  }

  private armsLacking({ number, arms }: Pair): string[] {
    return arms.filter((arm) => !this.graded.has(trialKey(number, arm)));
  }

  private accept(trials: SentTrial[]): void {
    for (const trial of trials.toReversed()) this.graded.set(trialKey(trial.pair, trial.arm), trial);
  }

  private startPairs(working: Member[], jobs: number): void {
    let free = working;
    // Far enough to keep each job busy behind a slow pair. What runs past a verdict is paid for in vain, so no further.
    let room = 2 * jobs - 1;
    for (const due of this.procedure.pairsDue(this.plan, this.state)) {
      if (room-- <= 0 || free.length === 0) return;
      const lacking = { ...due, arms: this.armsLacking(due) };
      if (lacking.arms.length === 0 || this.underWay.has(due.number)) continue;
      const holder = working.find(({ runId }) => runId === this.holders.get(due.number)?.runId);
      const keepsIt = holder && (holder.waitsUntilMs ?? 0) <= Date.now() + (holder.patienceMs ?? Infinity);
      const asked = free.filter((member) => !keepsIt || member === holder);
      const member = asked.find((each) => this.canTake(each, each === holder ? lacking : due));
      if (member) this.handOver(member, due);
      // One that cannot take this pair takes no later one either.
      else free = free.filter((each) => !asked.includes(each));
    }
  }

  /** Beside others, a pair starts only if the cap holds all their trials whole. So the jobs never change a result. */
  private canTake(member: Member, { arms }: Pair): boolean {
    const own = [...this.underWay.values()].filter((pair) => pair.member === member);
    const trials = own.reduce((sum, { trialsLeft }) => sum + trialsLeft, arms.length);
    const isAffordable =
      member.spentUsd + trials * heldForTrialUsd(this.plan) <=
      (member.capUsd ?? this.plan.limits.max_cost_usd);
    const hasJob = own.filter(({ trialsLeft }) => trialsLeft > 0).length < member.jobs;
    return (member.waitsUntilMs ?? 0) <= Date.now() && hasJob && (isAffordable || own.length === 0);
  }

  /** What another member had of the pair stays in that one's evidence, and does not count. */
  private handOver(member: Member, due: Pair): void {
    const last = this.holders.get(due.number);
    if (last && last.runId !== member.runId)
      for (const arm of due.arms) this.graded.delete(trialKey(due.number, arm));
    if (last?.runId !== member.runId) {
      const reassigned = last !== undefined && (last.hasBegun || last.reassigned);
      this.holders.set(due.number, { runId: member.runId, hasBegun: false, reassigned });
    }
    this.assign(member, { ...due, arms: this.armsLacking(due) });
  }

  private assign(member: Member, pair: Pair): void {
    const assignment = { member, trialsLeft: pair.arms.length, scope: new CancellationScope() };
    this.underWay.set(pair.number, assignment);
    void assignment.scope
      .run(() => this.runPair(assignment, pair))
      .catch((error: unknown) => this.stop(member, error))
      .finally(() => {
        this.underWay.delete(pair.number);
        this.changes++;
      });
  }

  private stop(member: Member, error: unknown): void {
    // A member that leaves has its pairs cancelled.
    if (isCancellation(error) && member.patienceMs) return;
    if (!(error instanceof ActivityFailure) || isCancellation(error)) this.fault ??= { error };
    else if (member.patienceMs && error.cause instanceof TimeoutFailure) member.stopped ??= 'silent';
    else if (!(member.stopped instanceof ActivityFailure)) member.stopped = error;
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
    if (!hasEnded || member.stopped === 'silent') return;

    const { reassigned } = this.holders.get(number) ?? {};
    const answer = await gate(
      'grade',
      `grade ${about}`,
      member,
    )({ runId: member.runId, pair: number, ...(reassigned && { reassigned }) });
    const trials = checkedInput(z.array(SentTrial), answer).filter(
      ({ arm }) => arms.length === 0 || arms.includes(arm),
    );
    for (const { arm, passed } of trials)
      this.details.add(`Pair ${number}, ${arm}`, passed ? ', passed' : ', failed');
    this.accept(trials);
  }

  /** Whether the trial ended. It is tried again after a void, for as long as the rule wants it. */
  private async runTrial(member: Member, pair: number, arm: string, about: string): Promise<boolean> {
    const show = (text: string) =>
      this.details.show(`Pair ${pair}, ${arm}`, `${this.procedure.taskOf(this.plan, pair)}, ${text}`);
    while (this.isWanted(member, pair, arm)) {
      show(member.patienceMs ? `running on ${member.name}` : 'running');
      const wakes = this.wakes;
      const result = await this.callRunArm(member, pair, arm, about);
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
      else if (wakes === this.wakes) member.waitsUntilMs = result.untilMs;
    }
    return false;
  }

  private async callRunArm(member: Member, pair: number, arm: string, about: string): Promise<ArmOutcome> {
    const holder = arm === this.plan.baseline.name ? undefined : this.holders.get(pair);
    const jobs = [...this.members.values()].reduce((sum, each) => sum + (each.stopped ? 0 : each.jobs), 0);
    const progress = { ...this.procedure.progress(this.plan, this.state), jobs };
    const answer = await gate(
      'runArm',
      `run ${arm}, ${about}`,
      member,
    )({ runId: member.runId, pair, arm, progress }).catch((error: unknown) => {
      // With no answer, it has begun unless its machine never took it up.
      const timeout =
        error instanceof ActivityFailure && error.cause instanceof TimeoutFailure ? error.cause : undefined;
      if (holder && (!timeout || timeout.lastHeartbeatDetails || timeout.cause)) holder.hasBegun = true;
      throw error;
    });
    if (holder && answer.hasBegun) holder.hasBegun = true;
    const capacity = checkedInput(Capacity, answer.capacity);
    Object.assign(member, { jobs: capacity.jobs, spentUsd: Math.max(capacity.spentUsd, member.spentUsd) });
    return checkedInput(ArmOutcome, answer);
  }

  private isWanted({ stopped, waitsUntilMs = 0 }: Member, pair: number, arm: string): boolean {
    if (stopped || this.fault || waitsUntilMs > Date.now()) return false;
    for (const due of this.procedure.pairsDue(this.plan, this.state))
      if (due.number >= pair) return due.arms.includes(arm);
    return false;
  }
}
