// A rule is a schedule, a fold and a report. The workflow runs the first two, which are its procedure.
import * as z from 'zod';
import type { Preflight, Results } from '../evidence/results.ts';
import { Limits } from '../experiment/limits.ts';
import type { Plan } from '../experiment/plan.ts';
import type { Block } from '../report/document.ts';
import type { Progress } from '../run/run.ts';
import type { Exchange, TrialResult } from '../run/trial.ts';
import type { Verdict } from '../run/verdict.ts';

/** Trials of one task, in the order that they run. In a ladder a pair has every arm. */
export interface Pair {
  number: number;
  arms: string[];
}

const Named = z.object({ name: z.string() });

/** The part of a plan that a procedure needs. It holds no prompt, file or path, so it may cross Temporal. */
export const PublicPlan = z.object({
  rule: z.string(),
  seed: z.string(),
  baseline: Named,
  candidates: z.tuple([Named], Named),
  tasks: z.array(Named.extend({ graded: z.boolean() })),
  limits: Limits,
  metered: z.literal(true).optional(),
  terms: z.unknown(),
});
export type PublicPlan<Terms = unknown> = Omit<z.infer<typeof PublicPlan>, 'terms'> & { terms: Terms };

/** Pure, and light enough for the workflow's bundle. `State` must be small, plain JSON. */
export interface Procedure<Terms = unknown, State = unknown> {
  /** Keeps of the registered terms what the procedure needs, and none of their text. */
  publicTerms: z.ZodType<Terms>;
  /** The task of a pair, which the plan alone fixes. Undefined past the last pair that it allows. */
  taskOf(plan: PublicPlan<Terms>, pair: number): string | undefined;
  start(plan: PublicPlan<Terms>): State;
  /** The pair that counts next, and then those that follow unless the rule ends first. None once it has ended. */
  pairsDue(plan: PublicPlan<Terms>, state: State): Iterable<Pair>;
  /** Counts the first pair that was due. */
  fold(plan: PublicPlan<Terms>, state: State, trials: TrialResult[]): State;
  /** One line on the evidence so far, and the likely number of pairs to go. */
  progress(plan: PublicPlan<Terms>, state: State): Progress;
}

export interface Rule<Options = unknown, Terms = unknown> {
  /** The keys that this rule adds to an experiment file. */
  options: z.ZodObject & z.ZodType<Options>;
  /** Its constants, as a plan stores them. */
  terms: z.ZodType<Terms>;
  /** Fixes the terms. Throws an InputError for an experiment that it cannot judge. */
  register(registration: Registration<Options>): Terms;
  /** The rule in words, for the preregistration. */
  describe(plan: Plan<Terms>): Block[];
  /** From the trials that counted, in order. Undefined if the run ended before they could give one. */
  verdict(plan: Plan<Terms>, trials: TrialResult[]): Verdict | undefined;
  /** The figures under the verdict, in plain words. With these, the table of tasks comes before `report`. */
  lead?(results: Results<Terms>): Block[];
  /** Its sections of the report. The run may have ended early, with any number of trials. */
  report(results: Results<Terms>, trialOutput: TrialOutput): Block[];
}

export interface Registration<Options> {
  draft: Omit<Plan, 'terms'>;
  /** What the client would apply for each arm. Absent from a forecast's draft, for which no client is asked. */
  applied?: Preflight['applied'] | undefined;
  /** The rule's own keys from the experiment file. */
  options: Options;
  /** The text of each built-in file that the experiment uses. */
  files: Record<string, string>;
  /** The instructions in the user's own set-up, if an arm has it. */
  notes?: string[];
  /** The earlier run that this one builds on, if any. */
  earlier: Results | null;
  /** Oldest first. */
  pastRuns(): PastRun[];
}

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

/** What a report may quote beyond `results.json`, by trial label. */
export interface TrialOutput {
  diff(label: string): string;
  exchanges(trial: Pick<TrialResult, 'label' | 'arm'>): Exchange[];
}
