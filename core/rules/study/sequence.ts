import { calledServer, wasCut, type TrialResult } from '../../run/trial.ts';
import { addPair, emptyTally, conclusionOf, type Ending, type Tally } from './evidence.ts';
import { Outcome, termsOf, type Observation, type StudyTerms } from './terms.ts';

export interface Test {
  candidate: string;
  threshold: number;
  tally: Tally;
  ending: Ending | null;
}

/** Candidates are tested in their registered order, each only if the one before it switched. */
export interface Sequence {
  switched: Test[];
  /** Once this has an ending, the study is over. */
  current: Test;
  /** The baseline's outcomes by pair. One is dropped as soon as no candidate can need it again. */
  baseline: Record<string, Outcome>;
  /** The candidate's outcome in the pair under way. */
  candidate: Outcome | null;
}

export function observe(trial: TrialResult, terms: StudyTerms): Observation {
  const wasRefused = trial.called_stand_in ?? terms.stand_ins?.some((name) => calledServer(trial, name));
  return {
    pair: trial.pair,
    arm: trial.arm,
    passed: trial.passed,
    // A client that was stopped before its result has shown only part of the calls it needed.
    turns: trial.turns === null ? null : trial.model_calls,
    cost: terms.cost_measure === 'tokens' ? trial.total_tokens : trial.cost_estimate_usd,
    restarted:
      trial.reassigned === true ||
      trial.set_aside.some((attempt) => attempt.model_calls > 0) ||
      trial.pair === terms.extends?.interrupted_pair,
    ...((wasCut(trial) || (wasRefused && !trial.passed)) && { cut: true }),
  };
}

/** The trials of a run, after those of the runs that it extends. */
export function observationsOf(terms: StudyTerms, trials: TrialResult[]): Observation[] {
  return [...(terms.extends?.observations ?? []), ...trials.map((trial) => observe(trial, terms))];
}

export function replay(terms: StudyTerms, baseline: string, observations: Observation[]): Sequence {
  const opening = { switched: [], current: openTest(terms, 0), baseline: {}, candidate: null };
  return observations.reduce<Sequence>((sequence, seen) => record(sequence, seen, baseline, terms), opening);
}

/** Takes in one trial of the pair under way. Any other, such as one past the stopping point, is ignored. */
export function record(sequence: Sequence, seen: Observation, baseline: string, terms: StudyTerms): Sequence {
  const { pair, arm, ...outcome } = seen;
  if (pair !== sequence.current.tally.pairs + 1 || !armsDue(sequence, baseline).includes(arm))
    return sequence;
  return closePair(
    arm === baseline
      ? { ...sequence, baseline: { ...sequence.baseline, [pair]: outcome } }
      : { ...sequence, candidate: outcome },
    terms,
  );
}

/** The arms that the pair under way still lacks, baseline first. */
export function armsDue({ current, ...held }: Sequence, baseline: string): string[] {
  if (current.ending) return [];
  return [
    ...(held.baseline[current.tally.pairs + 1] ? [] : [baseline]),
    ...(held.candidate ? [] : [current.candidate]),
  ];
}

export function testsOf({ switched, current }: Sequence): Test[] {
  return [...switched, current];
}

function closePair(sequence: Sequence, terms: StudyTerms): Sequence {
  const { switched, current, candidate } = sequence;
  const { [current.tally.pairs + 1]: baseline, ...others } = sequence.baseline;
  if (!baseline || !candidate) return sequence;

  const own = termsOf(terms, current);
  const tally = addPair(current.tally, { baseline, candidate }, own);
  const test = { ...current, tally, ending: conclusionOf(tally, own, current.threshold)?.ending ?? null };
  const isLast = switched.length === terms.tests.length - 1;
  const kept = { baseline: isLast ? others : sequence.baseline, candidate: null };
  return test.ending === 'switch' && !isLast
    ? { ...kept, switched: [...switched, test], current: openTest(terms, switched.length + 1) }
    : { ...kept, switched, current: test };
}

function openTest(terms: StudyTerms, index: number): Test {
  const test = terms.tests[index];
  if (!test) throw new RangeError(`The study has no candidate ${index + 1}.`);
  return { candidate: test.candidate, threshold: test.threshold, tally: emptyTally(terms), ending: null };
}
