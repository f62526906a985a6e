import { plural } from '../../text.ts';
import { promptsLost, type Evidence } from './evidence.ts';
import { inWords, percent } from './figures.ts';
import type { CounterFinding } from './readings.ts';
import type { StylePlan, Terms } from './terms.ts';

export function onlyVisibleMoved(findings: CounterFinding[]): boolean {
  const moved = findings.filter(({ reading }) => reading === 'changed');
  return moved.length > 0 && moved.every(({ visible }) => visible);
}

export function tooFewPrompts({ prompts, fewest_prompts }: Terms): string[] {
  return prompts.length < fewest_prompts
    ? [
        `A reading needs at least ${fewest_prompts} prompts, so with ${prompts.length} the decision can only be INCONCLUSIVE.`,
      ]
    : [];
}

/** What a reader must know before trusting the readings. */
export function warningsOf(plan: StylePlan, evidence: Evidence, findings: CounterFinding[]): string[] {
  const { terms } = plan;
  const [baseline, candidate] = [plan.baseline.name, plan.candidates[0].name];
  const { prompt, sequence, task } = evidence;
  const graded = plan.tasks.filter((planned) => planned.graded).length;
  const missing = promptsLost(evidence);
  const moved = findings.filter(({ reading }) => reading === 'changed').map(({ counter }) => counter);
  return [
    ...tooFewPrompts(terms),
    missing > 0 &&
      `${plural(missing, 'prompt')} left out for a failed or empty reply (${baseline}: ${prompt.pairs - prompt.baseline}, ${candidate}: ${prompt.pairs - prompt.candidate}). ` +
        `With more than ${percent(terms.most_missing_share)} left out, no counter is called equivalent. ` +
        'The report gives the cause beside each; if it is a cap, raise it under `limits`.',
    prompt.pairs === terms.prompts.length &&
      sequence.pairs + task.pairs < terms.sequences.length + graded &&
      `The run ended after its prompts, which alone decide, with ${sequence.pairs} of ${plural(terms.sequences.length, 'sequence')} and ${task.pairs} of ${plural(graded, 'task')} done.`,
    Math.min(sequence.baseline, sequence.candidate) < sequence.pairs &&
      `Some sequences had a failed or empty reply (${baseline}: ${sequence.pairs - sequence.baseline}, ${candidate}: ${sequence.pairs - sequence.candidate}), so drift rests on less.`,
    onlyVisibleMoved(findings) &&
      `Only visible counters moved (${inWords(moved)}): the CLAUDE.md names them, and no held-out counter followed. ` +
        'The model may be meeting the letter of the instructions and no more, so read the replies.',
    task.candidate < task.baseline &&
      `${candidate} passed ${task.candidate} of ${plural(task.pairs, 'task')} and ${baseline} passed ${task.baseline}. A shorter answer may be a wrong one.`,
  ].filter((warning) => warning !== false);
}
