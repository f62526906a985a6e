import type { Verdict } from '../../run/verdict.ts';
import { plural } from '../../text.ts';
import { pairsSeen, promptsLost, type Evidence } from './evidence.ts';
import { figure, inWords, signed, span } from './figures.ts';
import { isSpoilt } from './procedure.ts';
import { readEvidence, type CounterFinding, type Findings } from './readings.ts';
import { onlyVisibleMoved, warningsOf } from './register.ts';
import type { StylePlan } from './terms.ts';

const INCONCLUSIVE = 'INCONCLUSIVE';

export function conclude(plan: StylePlan, evidence: Evidence): Verdict {
  const valid = !isSpoilt(plan, promptsLost(evidence));
  const findings = readEvidence(plan.terms, evidence, valid);
  const primary = findings.counters.filter((finding) => finding.primary);
  const decision = primary.some(({ reading }) => reading === 'changed')
    ? 'CHANGED'
    : primary.every(({ reading }) => reading === 'equivalent')
      ? 'EQUIVALENT'
      : INCONCLUSIVE;
  return {
    decision,
    valid,
    approved: null,
    summary: valid
      ? summarise(plan, primary)
      : `${promptsLost(evidence)} of ${plural(plan.terms.prompts.length, 'prompt')} lacked a reply from one arm or both, so the run ended without valid evidence. This is no finding about ${plan.candidates[0].name}.`,
    reasons: [
      ...(valid ? primary.map(explainReading) : []),
      ...passRate(plan, evidence),
      ...warningsOf(plan, evidence, findings.counters),
    ],
    pairs: pairsSeen(evidence),
    details: detailsOf(evidence, findings),
  };
}

export function detailsOf(evidence: Evidence, { counters, drift }: Findings): Verdict['details'] {
  return {
    counters: byCounter(counters),
    drift: byCounter(drift),
    only_visible_moved: onlyVisibleMoved(counters),
    prompts_answered: evidence.prompt,
    tasks_passed: evidence.task,
  };
}

function summarise(plan: StylePlan, primary: CounterFinding[]): string {
  const arms = `Against ${plan.baseline.name}, ${plan.candidates[0].name}`;
  const reading = (wanted: string) => primary.filter((finding) => finding.reading === wanted);
  const changes = reading('changed').map(
    ({ counter, baseline, difference }) =>
      `${counter} (${figure(baseline)} to ${figure((baseline ?? 0) + (difference ?? 0))})`,
  );
  if (changes.length > 0) return `${arms} changed ${inWords(changes)}.`;
  const open = reading('inconclusive').map(({ counter }) => counter);
  return open.length > 0
    ? `${arms} showed no clear change, but one in ${inWords(open)} is not ruled out.`
    : `${arms} kept every primary counter within its band.`;
}

function explainReading({ counter, reading, difference, interval_90, band, pairs }: CounterFinding): string {
  if (!interval_90) return `${counter}: ${reading}, with ${plural(pairs, 'pair')} of replies.`;
  return `${counter}: ${reading}, ${signed(difference)} a reply (90% interval ${span(interval_90)}, band ±${figure(band)}, ${plural(pairs, 'prompt')}).`;
}

function passRate({ baseline, candidates }: StylePlan, { task }: Evidence): string[] {
  const rates = `${baseline.name} ${task.baseline}, ${candidates[0].name} ${task.candidate}`;
  return task.pairs > 0 ? [`Tasks passed, of ${task.pairs}: ${rates}.`] : [];
}

/** Rounded, so that a replay gives the same verdict on an engine whose last digits differ. */
function byCounter(findings: { counter: string }[]): unknown {
  const keyed = Object.fromEntries(findings.map(({ counter, ...finding }) => [counter, finding]));
  return JSON.parse(
    JSON.stringify(keyed, (_key, value: unknown) =>
      typeof value === 'number' ? Number(value.toPrecision(6)) : value,
    ),
  );
}
