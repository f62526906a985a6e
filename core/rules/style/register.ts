import * as z from 'zod';
import { InputError } from '../../errors.ts';
import { armsOf } from '../../experiment/plan.ts';
import { openYaml } from '../../input/yaml-file.ts';
import { plural } from '../../text.ts';
import type { Registration } from '../rule.ts';
import { COUNTERS_VERSION } from './counters.ts';
import { promptsLost, type Evidence } from './evidence.ts';
import { inWords, percent } from './figures.ts';
import { visibleCounters } from './guard.ts';
import type { CounterFinding } from './readings.ts';
import { pairsOf } from './schedule.ts';
import { CONSTANTS, PROMPTS_FILE, Sequences, type Options, type StylePlan, type Terms } from './terms.ts';

const PromptsFile = z.strictObject({
  format: z.literal(1),
  situations: z.record(z.string(), z.array(z.string())),
  sequences: Sequences,
});

export function register({ draft, options, files, notes = [] }: Registration<Options>): Terms {
  if (draft.candidates.length > 1) {
    throw new InputError({
      problem: `The style rule compares two arms, and this experiment has ${draft.candidates.length + 1}.`,
      remedy: 'Give each candidate an experiment of its own; `calibrate profile rank` compares them all.',
    });
  }
  const builtIn = openYaml(files[PROMPTS_FILE] ?? '', PROMPTS_FILE).read(PromptsFile);
  const terms: Terms = {
    counters_version: COUNTERS_VERSION,
    prompts:
      options.prompts?.map((text) => ({ situation: null, text })) ??
      Object.entries(builtIn.situations).flatMap(([situation, texts]) =>
        texts.map((text) => ({ situation, text })),
      ),
    // Someone who brings a few prompts does not expect to pay for the built-in conversations too.
    sequences: options.sequences ?? (options.prompts ? [] : builtIn.sequences),
    primary: options.primary,
    floors: options.floors,
    ...CONSTANTS,
    visible: visibleCounters([...notes, ...armsOf(draft).map((arm) => arm.claude_md?.text ?? '')]),
  };
  const pairs = pairsOf({ ...draft, terms }).length;
  if (pairs > draft.limits.max_pairs) {
    throw new InputError({
      problem: `The prompts, sequences and tasks make ${plural(pairs, 'pair')}, above the limit of ${draft.limits.max_pairs}.`,
      remedy: 'Raise limits.max_pairs, or give fewer prompts.',
    });
  }
  return terms;
}

/** An open question may take many model calls. */
const FEWEST_TURNS = 15;

export function styleOutlook(plan: StylePlan): { messages: number; warnings: string[] } {
  const messages = 2 * pairsOf(plan).reduce((total, pair) => total + (pair.messages?.length ?? 1), 0);
  const { max_turns } = plan.limits;
  const lowCap = `A reply that takes more than ${plural(max_turns, 'model call')} is paid for and then left out. Consider \`limits: { max_turns: 25 }\`.`;
  return {
    messages,
    warnings: [...tooFewPrompts(plan.terms), ...(max_turns < FEWEST_TURNS ? [lowCap] : [])],
  };
}

export function onlyVisibleMoved(findings: CounterFinding[]): boolean {
  const moved = findings.filter(({ reading }) => reading === 'changed');
  return moved.length > 0 && moved.every(({ visible }) => visible);
}

function tooFewPrompts({ prompts, fewest_prompts }: Terms): string[] {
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
