import type { Results } from '../../../../core/evidence/results.ts';
import type { Prices } from '../../prices.ts';
import type { CostedPart } from '../context.ts';

/** What advice draws on besides the audit. */
export interface Means {
  /** The project's standing study verdicts. */
  studies: Results[];
  /** The names of the built-in tasks. */
  suite: string[];
  /** By model. Null for one whose price is unknown. */
  prices?: Map<string, Prices | null> | undefined;
  /** The list price of the period's work on a model, or on it at one effort. */
  usdOf?: (row: { model: string; effort?: string }) => number | undefined;
  /** How a hook starts this program. */
  launcher: string;
  /** How many tasks the project has of its own. */
  ownTasks: number;
  /** What trimming the long skills took off the client's request. */
  trimSaving?: number | undefined;
  /** What turning off the least used parts took off it, and the setting that it then used. */
  dropping?: { parts: CostedPart[]; saving: number; model: string; effort: string | undefined } | undefined;
}

/** One cost, and what to do about it. */
export interface Advice {
  kind: 'effort' | 'stop_hooks' | 'instructions' | 'skills' | 'unused_parts' | 'model_hooks';
  title: string;
  /** The period's tokens that it bears on; null where transcripts do not record them. */
  tokens: number | null;
  /** The same at list prices, where those are known. */
  usd?: number | undefined;
  estimated: boolean;
  finding: string;
  /** What the change took off the client's first request, where it could be tried. */
  tokens_saved_per_turn?: number;
  steps: Step[];
}

export interface Step {
  /** A sentence that leads to `text`. */
  instruction: string;
  /** Where `text` goes. Without a file, it is a command. */
  file: string | null;
  text: string;
}
