import type * as z from 'zod';
import type { Preflight, Results } from '../evidence/results.ts';
import type { Plan } from '../experiment/plan.ts';
import type { Block } from '../report/document.ts';
import type { Exchange, TrialResult, TrialSpec } from '../run/trial.ts';
import type { Verdict } from '../run/verdict.ts';
import type { TaskOutcome } from './suite.ts';

/** The next trials, or the end. `state` is stored after every step, so it must be small, plain JSON. */
export type Step<State> =
  | { trials: TrialSpec[]; state: State; /** One line on the evidence so far. */ progress: string }
  | { verdict: Verdict };

/** An earlier real run of this user's, in any project folder. */
export interface PastRun {
  plan: Plan;
  /** Whether any model call was made. */
  spent: boolean;
  /** All that were graded, however the run ended. */
  trials: TrialResult[];
  /** Null until it ends, and once its results are damaged or gone. */
  verdict: Verdict | null;
}

export interface Registration<Options> {
  draft: Omit<Plan, 'terms'>;
  /** What the client would apply for each arm. Absent from a forecast's draft, for which no client is asked. */
  applied?: Preflight['applied'] | undefined;
  /** The rule's own keys from the experiment file. */
  options: Options;
  /** The text of each file in `builtIn.files`. */
  files: Record<string, string>;
  /** The instructions in the user's own set-up, if an arm has it. */
  notes?: string[];
  /** The earlier run that this one builds on, if any. */
  cites: Results | null;
  /** Oldest first. */
  pastRuns(): PastRun[];
}

/** What a report may quote beyond `results.json`, by trial label. */
export interface TrialOutput {
  diff(label: string): string;
  exchanges(label: string): Exchange[];
}

/** What a user's earlier trials, or else published ones, suggest of a run's. */
export interface Expectations {
  /** The cost of one trial. */
  usd: (arm: string) => number;
  /** As a share of the baseline's cost. */
  saving: (candidate: string) => number;
  /** The share of pairs in which just one of two equally good arms passes. */
  disagreement: number;
  /** How many baseline trials are kept from earlier runs, by task. */
  kept: Record<string, number>;
}

export interface Prospects {
  /** The likely number of paid trials of each arm, the baseline first. */
  paid: number[];
  kept: number;
  /** For a rule that seeks a verdict: the chance of one within the caps, and the cap on cost that would seldom stop it. */
  answer?: { chance: number; chanceOfSwitch: number; fittingCapUsd: number };
  warnings?: string[];
}

/** A pure fold from trial results to a verdict. The same one serves a run, `decide` and `verify`. */
export interface Rule<Options = unknown, Terms = unknown, State = unknown> {
  /** The keys that this rule adds to an experiment file. */
  options: z.ZodObject & z.ZodType<Options>;
  /** What a file of each format leaves unsaid, where the formats differ. */
  defaults?: Record<1 | 2, { options: Partial<Options>; max_pairs?: number }>;
  terms: z.ZodType<Terms>;
  state: z.ZodType<State>;
  /** Ungraded built-in tasks, and files under `fixtures/`, that the rule always uses. */
  builtIn?: { workspaces: string[]; files: string[] };
  /** A smoke test never displaces another rule's verdict and is never applied. */
  smokeTest?: boolean;
  /** Its verdict only describes the arms, so it never displaces another rule's either. */
  describesOnly?: boolean;
  /** Whether its verdict approves a candidate for use, or checks the approval of the run that it cites. */
  approval?: 'gives' | 'checks';
  /** Whether baseline trials that earlier runs paid for may stand in for new ones. */
  usesKeptTrials?: boolean;
  /** It fits itself to the run's cap on cost, so trials side by side hold shares of that and not whole caps. */
  sharesBudget?: boolean;
  /** Whether a run that ended undecided can go on in one that cites it. */
  extensible?: boolean;

  /** Whether its verdict rests on which arm costs fewer dollars. */
  comparesDollars?(options: Options): boolean;
  /** Fixes the rule's constants. Throws an InputError for an experiment that it cannot judge. */
  register(registration: Registration<Options>): Terms;
  /** The id of a run that has spent since this plan was registered, and that its terms should have allowed for. */
  overtakenBy?(plan: Plan<Terms>, pastRuns: PastRun[]): string | undefined;
  /** The rule in words, for the preregistration. */
  describe(plan: Plan<Terms>): Block[];
  forecast(plan: Plan<Terms>): {
    /** By default the most, unless the rule has `prospects`. */
    expectedTrials?: number;
    maxTrials: number;
    /** In all trials, if some are sent more than one. */
    messages?: number;
    warnings?: string[];
    notes?: string[];
  };
  /** For a rule whose length depends on how the trials go, or on what they cost. */
  prospects?(plan: Plan<Terms>, expectations: Expectations): Prospects;

  start(plan: Plan<Terms>): Step<State>;
  /** `results` are those of the last step's trials, in the order asked for. */
  advance(plan: Plan<Terms>, state: State, results: TrialResult[]): Step<State>;
  /**
   * Up to `count` trials that follow those of the step with this state, exactly as they will be asked for if the
   * present test goes on. If it ends instead, the next candidate's trials take their numbers.
   */
  ahead?(plan: Plan<Terms>, state: State, count: number): TrialSpec[];
  /** The decision without valid evidence. By default the baseline is kept. */
  fallback?: string;
  /** The verdict of a run that ended at `state`, if the trials that it lacks have no say in the decision. */
  cutShort?(plan: Plan<Terms>, state: State): Verdict | undefined;
  /** The `details` of a verdict without valid evidence: figures, with nothing read from them. */
  unreadDetails?(plan: Plan<Terms>, trials: TrialResult[]): Verdict['details'];

  /** The trials that the answer rests on. A rule that has this speaks for its suite, so it is warned about a poor one. */
  outcomes?(plan: Plan<Terms>, trials: TrialResult[]): TaskOutcome[];

  measure?(exchanges: Exchange[], plan: Plan<Terms>): Record<string, number>;
  /** Whether `measure` has changed since the plan was registered, so that the stored values cannot be checked by it. */
  measureChanged?(plan: Plan<Terms>): boolean;
  /** The scripted model's reply to each of a trial's `messages` in a rehearsal. */
  rehearse?(plan: Plan<Terms>, trial: TrialSpec): string[];
  /** Further keys for `results.json`, and further JSON files for the run's folder, by name. */
  publish?(results: Results<Terms>): { keys: Record<string, unknown>; files: Record<string, unknown> };
  /** The figures under the verdict, in plain words. With these, the table of tasks comes before `report`. */
  lead?(results: Results<Terms>): Block[];
  /** The rule's sections of the report. The run may have ended early, with any number of trials. */
  report(results: Results<Terms>, trialOutput: TrialOutput): Block[];
}

/** The number leads the label, so labels are unique and a run's files sort in the order that they were made. */
export function numberedTrial(number: number, trial: Pick<TrialSpec, 'pair' | 'arm' | 'task'>): TrialSpec {
  return {
    number,
    label: `${String(number).padStart(4, '0')}_${trial.arm.replace(/[^\w.-]+/g, '_')}`,
    ...trial,
  };
}

/** For a forecast: how many of a schedule's first baseline trials would be kept ones. */
export function keptAmong(kept: Expectations['kept'], maxPairs: number, taskOf: (pair: number) => string) {
  const left = new Map(Object.entries(kept));
  const all = Object.values(kept).reduce((sum, count) => sum + count, 0);
  const used = [0];
  for (let pair = 1, count = 0; pair <= maxPairs && count < all; pair++) {
    const task = taskOf(pair);
    const available = left.get(task) ?? 0;
    left.set(task, available - 1);
    used.push((count += Number(available > 0)));
  }
  return (pairs: number) => used[Math.min(pairs, used.length - 1)] ?? 0;
}
