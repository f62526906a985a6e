import * as z from 'zod';
import type { Plan } from '../../experiment/plan.ts';

/** What an experiment may choose. */
export const StudyOptions = z.object({
  cost_measure: z.enum(['dollars', 'tokens']).default('dollars'),
  /** How much lower the candidate's pass rate may be. */
  pass_margin: z
    .number()
    .min(0.01)
    .max(0.5, 'Give a fraction of at most 0.5: 0.15 means 15 points')
    .default(0.15),
  /** How many more model calls the candidate may take. Without it, turns are only reported. */
  turn_margin: z.number().min(0.1).max(5).optional(),
  /** The share of the baseline's cost that must be shown to be saved. */
  min_saving: z.number().min(0).max(0.9, 'Give a fraction of at most 0.9: 0.2 means 20%').default(0),
});
export type StudyOptions = z.infer<typeof StudyOptions>;

/** The rest of the method. Each study stores these, so that it replays the same if they ever change. */
export const CONSTANTS = {
  turn_clip: 6,
  stakes: [0.45, 0.85],
  futility: 0.1,
  opening_pairs: 20,
  max_restarted_share: 0.05,
  cost_scale: 2,
  allows_for_cuts: true,
  never_dearer: true,
};

export const WORTHWHILE_SAVING = 0.1;

/** The terms that follow from what an experiment chose. */
export function derivedTerms({ pass_margin, min_saving }: StudyOptions) {
  return {
    solved_margin: Number(((4 / 3) * pass_margin).toFixed(6)),
    min_baseline_pass_rate: 2 * pass_margin,
    worthwhile_saving: Math.max(WORTHWHILE_SAVING, min_saving),
  };
}

/** What a study takes from a trial. A value is null where the client never reported its usage. */
export const Outcome = z.object({
  passed: z.boolean(),
  turns: z.number().nullable(),
  cost: z.number().nullable(),
  restarted: z.boolean(),
  /** It failed by reaching a limit, or after a stand-in refused it. */
  cut: z.literal(true).optional(),
});
export type Outcome = z.infer<typeof Outcome>;

export const Observation = Outcome.extend({ pair: z.number().int().positive(), arm: z.string() });
export type Observation = z.infer<typeof Observation>;

export const StudyTerms = z.object({
  ...StudyOptions.shape,
  turn_clip: z.number().positive(),
  stakes: z.array(z.number().positive().lt(1)).min(1),
  futility: z.number().nonnegative(),
  opening_pairs: z.number().int().nonnegative(),
  max_restarted_share: z.number().nonnegative(),
  // A plan that lacks one of the next six was registered without it, and replays so.
  /** The margin on passes among the pairs that either arm passed, which tasks that nobody can pass do not move. */
  solved_margin: z.number().optional(),
  /** A task solved must cost no more than with the baseline. */
  never_dearer: z.boolean().default(false),
  /** Below this, doing nothing would be nearly as good as the baseline, so the suite shows nothing. */
  min_baseline_pass_rate: z.number().default(0),
  /** A switch must hold even if each trial of the baseline that a limit cut had passed. */
  allows_for_cuts: z.boolean().default(false),
  /** Multiplies the relative difference in cost before it is clipped. */
  cost_scale: z.number().positive().default(3),
  /** The share that the totals must save. With it, futility on cost means that so much is out of reach. */
  worthwhile_saving: z.number().optional(),
  /** The servers that the baseline has only a stand-in of, and that a candidate does without or has live. */
  stand_ins: z.array(z.string()).optional(),
  /** For each candidate, the pairs of any extended run included. */
  max_pairs: z.number().int().positive(),
  /** The seed of the schedule. An extension keeps that of the run that it extends. */
  seed: z.string(),
  /** What the client made of each arm, so that an alias and its model are one question. */
  applied: z.record(z.string(), z.object({ model: z.string(), effort: z.string().nullable() })),
  /** In the order of testing, each with the earlier studies of its question. */
  tests: z
    .array(
      z.object({
        candidate: z.string(),
        threshold: z.number().min(20),
        earlier_runs: z.array(z.string()),
        /** In place of the study's own, for a candidate that only does without parts of the set-up. */
        cost_terms: z.object({ min_saving: z.number(), worthwhile_saving: z.number() }).optional(),
      }),
    )
    .min(1),
  extends: z
    .object({
      run_id: z.string(),
      observations: z.array(Observation),
      /** The pair in which that run ended after the candidate's first reply, if it did. */
      interrupted_pair: z.number().nullable(),
    })
    .nullable(),
});
export type StudyTerms = z.infer<typeof StudyTerms>;

/**
 * Such a candidate saves too little to show through the noise, and need not, since its smaller request is measured.
 * It must be shown to cost less than a quarter more, and in total no more.
 */
export const LEANER_COST_TERMS = { min_saving: -0.25, worthwhile_saving: 0 };

/** The terms of one candidate's test. */
export function termsOf(terms: StudyTerms, { candidate }: { candidate: string }): StudyTerms {
  const own = terms.tests.find((test) => test.candidate === candidate)?.cost_terms;
  return own ? { ...terms, ...own } : terms;
}

export const claimsSaving = ({ min_saving }: StudyTerms) => min_saving >= 0;

export type StudyPlan = Plan<StudyTerms>;
