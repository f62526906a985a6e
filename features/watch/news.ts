import { countingCaveat } from '../../core/rules/style/counters.ts';
import type { MachineAnswer } from '../../core/run/machines.ts';
import { plural } from '../../core/text.ts';
import { validRuns } from '../../host/run/list.ts';
import type { RunOptions } from '../../host/run/open.ts';
import { notifyOnce, recall, watchedBy, type Watched } from './memory.ts';

const EXPIRY_WARNING_DAYS = 7;

/** One pair is noisy, so one KEEP after a USE is no news. The third in a row is, once. */
export function isThirdKeepAfterUse(decisions: string[]): boolean {
  const [first, ...since] = decisions.slice(-4);
  return (
    since.length === 3 &&
    first?.startsWith('USE_') === true &&
    since.every((decision) => decision.startsWith('KEEP_'))
  );
}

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

export async function tellOfExpiry(runOptions: RunOptions): Promise<void> {
  const { agents, projectDir, loaded } = runOptions;
  const [expiry] = [loaded.experiment.baseline, ...loaded.experiment.candidates].flatMap(
    (arm) => agents.of(arm).attestation?.expiry(projectDir) ?? [],
  );
  if (!expiry || expiry.daysLeft > EXPIRY_WARNING_DAYS) return;
  const { checkedAt, daysLeft } = expiry;
  const title = `The attestation on ${runOptions.machine} ${daysLeft < 0 ? 'has expired' : `expires in ${plural(daysLeft, 'day')}`}`;
  await notifyOnce(
    watchedBy(runOptions),
    { kind: 'expiry', title, message: 'Look at Settings > Usage, then run `calibrate attest`.' },
    checkedAt,
  );
}

/** Whatever is worth a notification in how a scheduled run ended. */
export async function tellOfAnswer(runOptions: RunOptions, answer: MachineAnswer): Promise<void> {
  const watched = watchedBy(runOptions);
  if (answer.state !== 'finished') return tellOfPark(watched, runOptions.machine, answer.reasons);
  const { valid, reasons, decision, run_id } = answer.summary;
  if (!valid || answer.summary.rehearsal) return tellOfPark(watched, runOptions.machine, reasons);

  const runs = validRuns(runOptions.projectDir, runOptions.loaded.name).map(({ run }) => run);
  const decisions = runs.map((run) => run.status().summary?.decision ?? '');
  if (runOptions.loaded.experiment.rule === 'style' && decision !== decisions.at(-2)) {
    const title = `${runOptions.loaded.name} on ${runOptions.machine}: ${decision}`;
    const caveat = countingCaveat(runs.slice(-2).map((run) => run.plan()?.terms));
    const message = `It had been ${decisions.at(-2)}${caveat}. ${answer.summary.summary} See \`calibrate report ${run_id}\`.`;
    return notifyOnce(watched, { kind: 'style', title, message }, run_id);
  }
  if (runOptions.loaded.experiment.rule !== 'quick' || !isThirdKeepAfterUse(decisions)) return;
  const title = `${runOptions.loaded.name} on ${runOptions.machine}: ${decision} three times in a row`;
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
