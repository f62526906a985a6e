import { daysBetween } from '../../core/access/date.ts';
import { ExplainedError } from '../../core/errors.ts';
import type { MachineAnswer } from '../../core/machine.ts';
import { ruleNamed } from '../../core/rules/index.ts';
import { countingCaveat } from '../../core/rules/style/counters.ts';
import { plural } from '../../core/text.ts';
import { EXPIRY_WARNING_DAYS, isThirdKeepAfterUse } from '../../core/watch/news.ts';
import { attestationPath, freshnessNow, readAttestation } from '../access/attestation.ts';
import { validRuns } from '../runs/list.ts';
import type { Wish } from '../runs/open.ts';
import { notifyOnce, recall, type Watched } from './memory.ts';
import { watchedBy } from './tick.ts';

export function tellOfPark(watched: Watched, machine: string, reasons: string[]): Promise<void> {
  const message = reasons.join(' ');
  // Digits are left out, or an attestation that is a day older would be fresh news each day.
  const occasion = `${recall(watched).attempted} ${message.replace(/\d+/g, '')}`;
  return notifyOnce(
    watched,
    { kind: 'parked', title: `${watched.experiment} is parked on ${machine}`, message },
    occasion,
  );
}

export async function tellOfExpiry(wish: Wish): Promise<void> {
  const { today, maxAgeDays } = freshnessNow();
  let checkedAt: string;
  try {
    checkedAt = readAttestation(attestationPath(wish.projectDir), { today, maxAgeDays: Infinity }).checked_at;
  } catch (error) {
    if (error instanceof ExplainedError) return; // The run that needs it will park and say why.
    throw error;
  }
  const daysLeft = maxAgeDays - daysBetween(checkedAt, today);
  if (daysLeft > EXPIRY_WARNING_DAYS) return;
  const title = `The attestation on ${wish.machine} ${daysLeft < 0 ? 'has expired' : `expires in ${plural(daysLeft, 'day')}`}`;
  await notifyOnce(
    watchedBy(wish),
    { kind: 'expiry', title, message: 'Look at Settings > Usage, then run `calibrate attest`.' },
    checkedAt,
  );
}

/** Whatever is worth a notification in how a scheduled run ended. */
export async function tellOfAnswer(wish: Wish, answer: MachineAnswer): Promise<void> {
  const watched = watchedBy(wish);
  if (answer.state !== 'finished') return tellOfPark(watched, wish.machine, answer.reasons);
  const { valid, reasons, decision, run_id } = answer.summary;
  if (!valid || answer.summary.rehearsal) return tellOfPark(watched, wish.machine, reasons);

  const runs = validRuns(wish.projectDir, wish.loaded.name).map(({ run }) => run);
  const decisions = runs.map((run) => run.status().summary?.decision ?? '');
  if (wish.loaded.experiment.rule === 'style' && decision !== decisions.at(-2)) {
    const title = `${wish.loaded.name} on ${wish.machine}: ${decision}`;
    const caveat = countingCaveat(runs.slice(-2).map((run) => run.plan()?.terms));
    const message = `It had been ${decisions.at(-2)}${caveat}. ${answer.summary.summary} See \`calibrate report ${run_id}\`.`;
    return notifyOnce(watched, { kind: 'style', title, message }, run_id);
  }
  if (!ruleNamed(wish.loaded.experiment.rule).smokeTest || !isThirdKeepAfterUse(decisions)) return;
  const title = `${wish.loaded.name} on ${wish.machine}: ${decision} three times in a row`;
  await notifyOnce(
    watched,
    {
      kind: 'keep',
      title,
      message: `It had been ${decisions.at(-4)}. ${reasons.join(' ')} A study would settle it.`,
    },
    run_id,
  );
}
