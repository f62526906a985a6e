import { chart } from '../../../../core/report/chart.ts';
import type { Block, Inline } from '../../../../core/report/document.ts';
import { dollars, plural } from '../../../../core/text.ts';
import { TOTAL_KEYS, TOTAL_LABELS, type Totals } from '../../../../features/audit/totals.ts';
import { fromHome, type Audit } from '../audit.ts';
import type { ListPrice } from '../list-price.ts';
import { IDLE_MINUTES } from '../usage.ts';
import { table } from './tables.ts';

const COLUMNS: [string, keyof Totals][] = [
  ['Sessions', 'sessions'],
  ['Messages', 'user_messages'],
  ['Turns', 'assistant_turns'],
  ['Turns per message', 'turns_per_message'],
  ['Cache reads per turn', 'cache_reads_per_turn'],
  ['Input', 'input_tokens'],
  ['Cache writes', 'cache_write_tokens'],
  ['Cache reads', 'cache_read_tokens'],
  ['Output', 'output_tokens'],
];

export function usageBlocks(audit: Audit): Block[] {
  const { totals, by_day, time_zone } = audit;
  const figures = TOTAL_KEYS.map((key): [string, number | null] => [TOTAL_LABELS[key], totals[key]]);
  figures.splice(1, 0, [
    `Most at once (active until ${IDLE_MINUTES} minutes of silence)`,
    totals.most_sessions_at_once,
  ]);
  return [
    { heading: 'Transcripts' },
    { paragraph: describeRetention(audit) },
    ...(totals.sessions === 0 ? [] : table(['Figure', 'Measured'], figures, Infinity)),
    ...(by_day.length > 1
      ? [{ figure: tokensByDay(by_day), caption: `Tokens by day, in ${time_zone} time.` }]
      : []),
    ...breakdown('Day', by_day.toReversed(), ({ day }) => day, 31),
    ...breakdown('Project', audit.by_project, ({ project }) => ({ code: fromHome(audit, project) })),
    ...breakdown('Model', audit.by_model, ({ model }) => model),
    ...breakdown('Effort', audit.by_effort, ({ effort }) => effort),
    ...breakdown('Client version', audit.by_client_version.toReversed(), ({ version }) => version),
  ];
}

export function priceBlocks(price: ListPrice | null): Block[] {
  if (!price || price.by_model.length === 0) return [];
  return [
    { heading: 'At list prices' },
    {
      paragraph: `The period's tokens come to ${dollars(price.usd)} at the prices that your Claude Code knows. A subscription is not billed for them.`,
    },
    ...table(
      ['Model', 'List price'],
      price.by_model.map(({ model, usd }) => [
        model,
        usd === null
          ? 'not known'
          : dollars(
              usd,
              price.by_model.map((row) => row.usd),
            ),
      ]),
    ),
  ];
}

function describeRetention({ transcripts, retention_days, period, time_zone }: Audit): string {
  const { files, oldest_day, unreadable_lines, unknown_records } = transcripts;
  const retention = `Claude Code deletes them after ${plural(retention_days, 'day')} (cleanupPeriodDays).`;
  if (oldest_day === null) return `No transcript with a dated record was found. ${retention}`;
  return [
    `${plural(files, 'transcript reaches', 'transcripts reach')} back to ${oldest_day}. ${retention}`,
    ...(period.since && period.since < oldest_day ? ['The days before that are not measured.'] : []),
    `Days are those of ${time_zone}.`,
    `Skipped: ${plural(unreadable_lines, 'cut or damaged line')} and ${plural(unknown_records, 'unknown record')}.`,
  ].join(' ');
}

function breakdown<Row extends Totals>(
  title: string,
  rows: Row[],
  nameOf: (row: Row) => Inline,
  shown?: number,
): Block[] {
  if (rows.length === 0) return [];
  const cells = rows.map((row) => [nameOf(row), ...COLUMNS.map(([, key]) => row[key])]);
  return [
    { heading: `By ${title.toLowerCase()}`, level: 3 },
    ...table([title, ...COLUMNS.map(([label]) => label)], cells, shown),
  ];
}

function tokensByDay(days: Audit['by_day']) {
  const asked = { name: 'Turns that you asked for', colour: 'var(--series-1)' };
  const extra = { name: 'Extra turns after Stop-hook blocks', colour: 'var(--series-2)' };
  const bars = days.flatMap(({ day, total_tokens, extra_turn_tokens }) => [
    { day: new Date(day), tokens: total_tokens - extra_turn_tokens, colour: asked.colour },
    { day: new Date(day), tokens: extra_turn_tokens, colour: extra.colour },
  ]);
  const compact = new Intl.NumberFormat('en-US', { notation: 'compact' });
  return chart({
    label: 'Tokens by day',
    key: [asked, extra],
    draw: (plot, width) => ({
      height: 220,
      marginLeft: 48,
      x: { type: 'utc', label: null, ticks: Math.min(days.length, width / 90), tickFormat: '%b %-d' },
      y: { grid: true, label: 'Tokens', tickFormat: (tokens: number) => compact.format(tokens) },
      color: { type: 'identity' },
      marks: [plot.rectY(bars, { x: 'day', interval: 'day', y: 'tokens', fill: 'colour' }), plot.ruleY([0])],
    }),
  });
}
