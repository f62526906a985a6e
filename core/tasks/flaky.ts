// Tells a test that a trial broke from one that is flaky, by running the trial's tree and the clean one in turn.
import { fileOf, idsWith, type SuiteRun } from './outcomes.ts';

/** Runs of each tree before a steady failure stands, and before an unsteady one does. */
export const STEADY_ROUNDS = 6;
export const UNSTEADY_ROUNDS = 20;

/** A test that the task is about must pass this many times for each failure, unless the control wavers too. */
const PASSES_PER_FAILURE = 3;

export interface Repeats {
  /** The tests that fail at the start. A repair that passes them only at times is no repair. */
  targets: Set<string>;
  plantedFailures: number;
  trials: SuiteRun[];
  controls: SuiteRun[];
}

/**
 * - `cleared`: it passes, or is flaky whatever the trial did.
 * - `failing`: the trial's tree fails it, and the control always passes it.
 * - `unsteady`: it counts as failing so far, but one of the trees both passes and fails it.
 * - `unproved`: the control has not passed it, so it says nothing of the trial.
 */
export type Finding = 'cleared' | 'failing' | 'unsteady' | 'unproved';

export function findingOf(id: string, { targets, plantedFailures, trials, controls }: Repeats): Finding {
  const passes = trials.filter(
    (run) => isCredible(run, plantedFailures) && run.outcomes.get(id) === 'passed',
  ).length;
  const failures = trials.length - passes;
  const inControls = (outcome: string) => controls.filter((run) => run.outcomes.get(id) === outcome).length;
  const [controlPasses, controlFailures] = [inControls('passed'), inControls('failed')];
  const isCleared = targets.has(id)
    ? passes > 0 && (passes >= PASSES_PER_FAILURE * failures || controlFailures > 0)
    : // One failure of the control may be the machine's, and must not excuse all that a trial broke.
      passes > 0 ||
      (controlPasses > 0 && controlFailures > 1) ||
      controls.some((run) => isRenamed(id, run) || run.outcomes.get(id) === 'skipped');
  if (isCleared) return 'cleared';
  if (controlPasses === 0) return 'unproved';
  return passes > 0 || controlPasses < controls.length ? 'unsteady' : 'failing';
}

export function isCredible({ planted, limitReached }: SuiteRun, plantedFailures: number): boolean {
  const failures = planted.filter((outcome) => outcome === 'failed').length;
  return !limitReached && !planted.includes('passed') && failures >= plantedFailures;
}

/** A test whose name holds a time, a random number or a value of the source is missing though its file went well. */
export function isRenamed(id: string, control: SuiteRun): boolean {
  if (control.outcomes.has(id)) return false;
  const isNeighbour = (other: string) => fileOf(other) === fileOf(id);
  return idsWith(control, 'passed').some(isNeighbour) && !idsWith(control, 'failed').some(isNeighbour);
}
