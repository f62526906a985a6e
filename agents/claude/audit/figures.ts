import { BYTES_PER_TOKEN } from '../../../core/setup/parts.ts';
import { describePeriod } from '../../../features/audit/days.ts';
import { CONFIGURATION_LABELS, countHooks, type Summary } from '../../../features/audit/summary.ts';
import { TOTAL_LABELS } from '../../../features/audit/totals.ts';

/** One number of an audit, under the name that claims use for it. */
export interface Figure {
  name: string;
  label: string;
  value: number | null;
  /** A `sum` grows with the days and machines that are counted; a `rate` does not. */
  kind: 'sum' | 'rate' | 'setting' | 'estimate';
  method: string;
}

const LABELS = { ...TOTAL_LABELS, most_sessions_at_once: 'Most sessions at once' };
const RATES = ['turns_per_message', 'cache_reads_per_turn', 'most_sessions_at_once'];

/** `events` are listed even where there is no hook for them. */
export function figuresOf(
  { totals, hooks, configuration, period }: Summary,
  events: string[] = [],
): Figure[] {
  const counted = `Counted from the records ${describePeriod(period)}, each message id once.`;
  const census = { kind: 'setting', method: 'Counted in the settings and in enabled plugins.' } as const;
  const estimate = { kind: 'estimate', method: `Estimated at ${BYTES_PER_TOKEN} bytes a token.` } as const;
  return [
    ...entriesOf(LABELS).map(([name, label]): Figure => ({
      name,
      label,
      value: totals[name],
      kind: RATES.includes(name) ? 'rate' : 'sum',
      method: counted,
    })),
    { name: 'hooks', label: 'Hooks', value: countHooks(hooks), ...census },
    ...[...new Set([...Object.keys(hooks), ...events])].sort().map((event) => ({
      name: `hooks.${event}`,
      label: `${event} hooks`,
      value: hooks[event] ?? 0,
      ...census,
    })),
    ...entriesOf(CONFIGURATION_LABELS).map(([name, label]) => ({
      name,
      label,
      value: configuration[name],
      ...(name.endsWith('_tokens') ? estimate : census),
    })),
  ];
}

export function formatNumber(value: number | null): string {
  if (value === null) return '–';
  return value.toLocaleString('en-US', { maximumFractionDigits: Math.abs(value) < 100 ? 2 : 0 });
}

function entriesOf<Key extends string>(labels: Record<Key, string>): [Key, string][] {
  return Object.entries(labels) as [Key, string][];
}
