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
