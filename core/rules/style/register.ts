import * as z from 'zod';
import { InputError } from '../../errors.ts';
import { openYaml } from '../../input/yaml-file.ts';
import { armsOf } from '../../plan.ts';
import { plural } from '../../text.ts';
import type { Registration } from '../rule.ts';
import { COUNTERS_VERSION } from './counters.ts';
import { visibleCounters } from './guard.ts';
import { pairsOf } from './schedule.ts';
import { CONSTANTS, PROMPTS_FILE, Sequences, type Options, type Terms } from './terms.ts';

const PromptsFile = z.strictObject({
  format: z.literal(1),
  situations: z.record(z.string(), z.array(z.string())),
  sequences: Sequences,
});

export function register({ draft, options, files }: Registration<Options>): Terms {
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
    visible: visibleCounters(armsOf(draft).map((arm) => arm.claude_md?.text ?? '')),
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
