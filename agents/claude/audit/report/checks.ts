import type { Block } from '../../../../core/report/document.ts';
import { plural } from '../../../../core/text.ts';
import { describePeriod } from '../../../../features/audit/days.ts';
import type { CheckedClaim } from '../claims/check.ts';
import type { Comparison } from '../compare.ts';
import { table } from './tables.ts';

/** What `--claims` and `--against` add to an audit. */
export interface Checks {
  claims?: CheckedClaim[] | undefined;
  against?: Comparison | undefined;
}

export function checkBlocks({ claims, against }: Checks): Block[] {
  return [...(claims ? claimBlocks(claims) : []), ...(against ? comparisonBlocks(against) : [])];
}

function claimBlocks(claims: CheckedClaim[]): Block[] {
  const counts = ['confirmed', 'refuted', 'unverified'].map(
    (wanted) => `${claims.filter(({ status }) => status === wanted).length} ${wanted}`,
  );
  const rows = claims.map(({ claim, status, measured, method }) => [
    claim,
    { strong: status },
    typeof measured === 'boolean' ? (measured ? 'yes' : 'no') : measured,
    method,
  ]);
  return [
    { heading: 'Claims' },
    { paragraph: `${counts.join(', ')}.` },
    ...table(['Claim', 'Finding', 'Measured', 'How'], rows, Infinity),
  ];
}

function comparisonBlocks({ before, after, cautions, figures }: Comparison): Block[] {
  const span = ({ period, days }: Comparison['before']) =>
    `${plural(days, 'day')} of records ${describePeriod(period)}`;
  const rows = figures.map((figure) => [
    figure.label,
    figure.before,
    figure.after,
    changeOf(figure.before, figure.after),
  ]);
  return [
    { heading: 'Before and after' },
    {
      paragraph: `Before: ${span(before)}. After: ${span(after)}. The work differs too, so a change is not proof of its cause.`,
    },
    ...cautions.map((callout) => ({ callout, tone: 'warning' as const })),
    ...table(['Figure', 'Before', 'After', 'Change'], rows, Infinity),
  ];
}

function changeOf(before: number | null, after: number | null): string {
  if (before === null || after === null || before === after) return '';
  if (before === 0) return 'new';
  return (after / before - 1).toLocaleString('en-US', {
    style: 'percent',
    signDisplay: 'always',
    maximumFractionDigits: 1,
  });
}
