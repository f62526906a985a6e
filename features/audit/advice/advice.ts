import type { Results } from '../../../core/evidence/results.ts';

/** What advice draws on besides the audit. */
export interface Means {
  /** The project's standing study verdicts. */
  studies: Results[];
  /** The names of the built-in tasks. */
  suite: string[];
  /** How a hook starts this program. */
  launcher: string;
}

/** One cost, and what to do about it. */
export interface Advice {
  kind: 'effort' | 'stop_hooks' | 'instructions' | 'skills' | 'model_hooks';
  title: string;
  /** The period's tokens that it bears on; null where transcripts do not record them. */
  tokens: number | null;
  estimated: boolean;
  finding: string;
  steps: Step[];
}

export interface Step {
  /** A sentence that leads to `text`. */
  instruction: string;
  /** Where `text` goes. Without a file, it is a command. */
  file: string | null;
  text: string;
}
