import type { TrialSpec } from '../trial.ts';

/** The number leads the label, so labels are unique and a run's files sort in the order that they were made. */
export function numberedTrial(number: number, trial: Pick<TrialSpec, 'pair' | 'arm' | 'task'>): TrialSpec {
  return {
    number,
    label: `${String(number).padStart(4, '0')}_${trial.arm.replace(/[^\w.-]+/g, '_')}`,
    ...trial,
  };
}
