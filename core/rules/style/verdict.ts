import { plural } from '../../text.ts';
import type { Verdict } from '../../verdict.ts';
import { pairsSeen, type Evidence } from './evidence.ts';
import { figure, inWords, percent, signed, span } from './figures.ts';
import { readCounters, readDrift, type CounterFinding } from './readings.ts';
import type { StylePlan, Terms } from './terms.ts';

export const INCONCLUSIVE = 'INCONCLUSIVE';

export function conclude(plan: StylePlan, evidence: Evidence): Verdict {
  const findings = readCounters(plan.terms, evidence);
  const primary = findings.filter((finding) => finding.primary);
  const decision = primary.some(({ reading }) => reading === 'changed')
    ? 'CHANGED'
    : primary.every(({ reading }) => reading === 'equivalent')
      ? 'EQUIVALENT'
      : INCONCLUSIVE;
  const answered = evidence.counters.words.difference.n;
  const valid = 2 * answered > plan.terms.prompts.length;
  const warnings = warningsOf(plan, evidence, findings);
  return {
    decision,
    valid,
    approved: null,
    summary: valid
      ? summarise(plan, primary)
      : `Both arms answered only ${answered} of ${plural(plan.terms.prompts.length, 'prompt')}, so this is no finding about ${plan.candidates[0].name}.`,
    reasons: [...primary.map(explainReading), ...passRate(plan, evidence), ...warnings],
    pairs: pairsSeen(evidence),
    details: {
      counters: byCounter(findings),
      drift: byCounter(readDrift(plan.terms, evidence)),
      only_visible_moved: onlyVisibleMoved(findings),
      prompts_answered: evidence.prompt,
      tasks_passed: evidence.task,
    },
  };
}

export function onlyVisibleMoved(findings: CounterFinding[]): boolean {
  const moved = findings.filter(({ reading }) => reading === 'changed');
  return moved.length > 0 && moved.every(({ visible }) => visible);
}

export function tooFewPrompts({ prompts, fewest_prompts }: Terms): string[] {
  return prompts.length < fewest_prompts
    ? [
        `A reading needs at least ${fewest_prompts} prompts, so with ${prompts.length} the decision can only be ${INCONCLUSIVE}.`,
      ]
    : [];
}

/** What a reader must know before trusting the readings. */
export function warningsOf(plan: StylePlan, evidence: Evidence, findings: CounterFinding[]): string[] {
  const { terms } = plan;
  const [baseline, candidate] = [plan.baseline.name, plan.candidates[0].name];
  const { prompt, task } = evidence;
  const missing = prompt.pairs - evidence.counters.words.difference.n;
  const moved = findings.filter(({ reading }) => reading === 'changed').map(({ counter }) => counter);
  return [
    ...tooFewPrompts(terms),
    missing > 0 &&
      `${plural(missing, 'prompt')} left out for a failed or empty reply (${baseline}: ${prompt.pairs - prompt.baseline}, ${candidate}: ${prompt.pairs - prompt.candidate}). ` +
        `With more than ${percent(terms.most_missing_share)} left out, no counter is called equivalent.`,
    onlyVisibleMoved(findings) &&
      `Only visible counters moved (${inWords(moved)}): the CLAUDE.md names them, and no held-out counter followed. ` +
        'The model may be meeting the letter of the instructions and no more, so read the replies.',
    task.candidate < task.baseline &&
      `${candidate} passed ${task.candidate} of ${plural(task.pairs, 'task')} and ${baseline} passed ${task.baseline}. A shorter answer may be a wrong one.`,
  ].filter((warning) => warning !== false);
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
