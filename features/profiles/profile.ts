import * as z from 'zod';
import type { Results } from '../../core/evidence/results.ts';
import { describeArm } from '../../core/experiment/arm.ts';
import { armsOf } from '../../core/experiment/plan.ts';
import { sha256 } from '../../core/hash.ts';
import { Counts, countsOf, perCounter, type Counter } from '../../core/rules/style/counters.ts';
import { finishedPairs } from '../../core/rules/style/schedule.ts';
import { momentsOf } from '../../core/rules/style/statistics.ts';
import { Terms } from '../../core/rules/style/terms.ts';

/** What one arm's replies were like. It holds counts only: no prompt, reply or CLAUDE.md. */
export const Fingerprint = z.object({
  run_id: z.string(),
  arm: z.string(),
  setting: z.string(),
  client_version: z.string(),
  rehearsal: z.boolean(),
  ...Terms.pick({ counters_version: true, band_share: true, floors: true }).shape,
  /** By the start of the prompt's SHA-256. */
  replies: z.record(z.string(), Counts),
});
export type Fingerprint = z.infer<typeof Fingerprint>;

/** `profiles/NAME.json`. */
export const Profile = z.object({ format: z.literal(1), ...Fingerprint.shape });
export type Profile = z.infer<typeof Profile>;

/** The baseline's and then the candidate's, from a run of the style rule. */
export function fingerprintsOf(results: Results): Fingerprint[] {
  const plan = { ...results.plan, terms: Terms.parse(results.plan.terms) };
  const { counters_version, band_share, floors } = plan.terms;
  const prompts = finishedPairs(plan, results.trials).filter(({ kind }) => kind === 'prompt');
  return armsOf(plan).map((arm) => ({
    run_id: results.run_id,
    arm: arm.name,
    setting: describeArm(arm),
    client_version: plan.client_version,
    rehearsal: results.rehearsal,
    counters_version,
    band_share,
    floors,
    replies: Object.fromEntries(
      prompts.flatMap((pair) => {
        const counts = countsOf(arm === plan.baseline ? pair.baseline : pair.candidate);
        return counts ? [[sha256(pair.messages?.[0] ?? '').slice(0, 16), counts]] : [];
      }),
    ),
  }));
}

export function meansOf({ replies }: Fingerprint): Record<Counter, number> {
  return perCounter(
    (counter) => momentsOf(Object.values(replies).flatMap((counts) => counts[counter] ?? [])).mean,
  );
}

/** As `--json` prints it. */
export function summarise(fingerprint: Fingerprint) {
  const { run_id, arm, setting, client_version, rehearsal, replies } = fingerprint;
  const prompts = Object.keys(replies).length;
  return { run_id, arm, setting, client_version, rehearsal, prompts, means: meansOf(fingerprint) };
}
