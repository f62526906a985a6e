// The report of one machine's audit, and that of several.
import type { Block, Report } from '../../../core/report/document.ts';
import { percent } from '../../../core/rules/study/wording.ts';
import { plural } from '../../../core/text.ts';
import type { Advice } from '../advice.ts';
import { fromHome, type Audit } from '../audit.ts';
import type { CheckedClaim } from '../claims.ts';
import type { CombinedAudit } from '../combine.ts';
import type { Comparison } from '../compare.ts';
import { describePeriod } from '../days.ts';
import { figuresOf, formatNumber } from '../figures.ts';
import type { Projection } from '../projection.ts';
import type { Summary } from '../summary.ts';
import type { ListPrice } from '../usage.ts';
import { contextBlocks, hookBlocks } from './setup.ts';
import { priceBlocks, table, usageBlocks } from './usage.ts';

/** What `audit --json` prints for one machine. */
export type MachineAudit = Audit &
  Checks & {
    machine: string;
    verified: true;
    list_price: ListPrice | null;
    advice: Advice[];
    projections: Projection[];
  };

export function machineReport(audit: MachineAudit): Report {
  const { machine, project, problems, advice } = audit;
  return {
    title: `Audit of ${machine}`,
    blocks: [
      { callout: headline(audit), tone: 'neutral' },
      {
        paragraph: [
          'Transcripts are those of every project. Hooks and context are those of a session in ',
          { code: fromHome(audit, project ?? '~') },
          '.',
        ],
      },
      ...problems.map((callout) => ({ callout, tone: 'warning' as const })),
      ...checkBlocks(audit),
      ...usageBlocks(audit),
      ...priceBlocks(audit.list_price),
      ...hookBlocks(audit),
      ...contextBlocks(audit),
      { heading: 'The largest costs, and what to do' },
      {
        paragraph:
          advice.length > 0
            ? 'These overlap, so they do not add up. Nothing has been changed.'
            : 'Nothing here is large enough to act on.',
      },
      ...advice.flatMap((item, index) => adviceBlocks(item, index + 1, audit.totals.total_tokens)),
      ...audit.projections.flatMap(projectionBlocks),
    ],
  };
}

function headline({ totals, period }: Pick<Summary, 'totals' | 'period'>): string {
  const { total_tokens, assistant_turns, user_messages, sessions } = totals;
  return `${plural(total_tokens, 'token')} ${describePeriod(period)}: ${plural(assistant_turns, 'turn')} for ${plural(user_messages, 'message')} of yours, in ${plural(sessions, 'session')}.`;
}

function adviceBlocks(
  { title, tokens, estimated, finding, steps }: Advice,
  rank: number,
  allTokens: number,
): Block[] {
  const share = ((tokens ?? 0) / allTokens).toLocaleString('en-US', {
    style: 'percent',
    maximumFractionDigits: 1,
  });
  // An estimate supposes that today's files went with every past turn, so it can exceed what was measured.
  const ofAll = (tokens ?? 0) > allTokens ? '' : `, ${share} of all`;
  const size = tokens
    ? [{ strong: `${estimated ? 'An estimated ' : ''}${plural(tokens, 'token')}${ofAll}.` }, ' ']
    : [];
  return [
    { heading: `${rank}. ${title}`, level: 3 },
    { paragraph: [...size, finding] },
    ...steps.flatMap(({ instruction, file, text }): Block[] => [
      { paragraph: instruction },
      { code: text, language: file?.split('.').at(-1) ?? 'sh' },
    ]),
  ];
}

export function combinedReport(audit: CombinedAudit & Checks): Report {
  const names = Object.keys(audit.machines);
  const machines = Object.values(audit.machines);
  const warnings = Object.entries(audit.machines).flatMap(([name, machine]): Block[] => {
    if (!machine.verified)
      return [{ callout: [{ strong: `${name}: UNVERIFIED.` }, ` ${machine.reason}`], tone: 'warning' }];
    const unread = `${name} left out ${plural(machine.problem_count, 'file or hook', 'files or hooks')} that it could not read. An audit there names them.`;
    return machine.problem_count > 0 ? [{ callout: unread, tone: 'warning' }] : [];
  });
  const events = Object.keys(audit.hooks);
  const columns = machines.map((machine) => (machine.verified ? figuresOf(machine, events) : []));
  const rows = figuresOf(audit).map(({ label, value, kind }, index) => [
    label,
    ...columns.map((figures) => figures[index]?.value ?? null),
    kind === 'estimate' ? null : value,
  ]);
  const reach = machines.map((machine) => (machine.verified ? machine.transcripts.oldest_day : null));
  const skipped = [...machines, { ...audit, verified: true } as const].map((machine) =>
    machine.verified ? machine.transcripts.unreadable_lines + machine.transcripts.unknown_records : null,
  );
  return {
    title: `Audit of ${names.join(', ')}`,
    blocks: [
      audit.verified
        ? { callout: headline(audit), tone: 'neutral' }
        : {
            callout: [
              { strong: 'Unverified.' },
              ` The machines that answered account for ${headline(audit)}`,
            ],
            tone: 'warning',
          },
      ...warnings,
      ...checkBlocks(audit),
      { heading: 'By machine' },
      ...table(
        ['Figure', ...names, audit.verified ? 'Combined' : 'Combined (unverified)'],
        [...rows, ['Transcripts reach back to', ...reach, null], ['Lines skipped', ...skipped]],
        Infinity,
      ),
      {
        paragraph: [
          'Hooks and context are each machine’s user settings and plugins. Only totals leave a machine: for its projects, its largest costs and what to do, run ',
          { code: 'calibrate audit' },
          ' on it.',
        ],
      },
    ],
  };
}

function projectionBlocks(projection: Projection): Block[] {
  const { baseline, candidate, model, effort, days, weekly_tokens, token_saving, cost_saving, run_id } =
    projection;
  const { typical, low, high } = projection.projected_weekly_tokens_saved;
  const setting = effort ? `${model} at ${effort} effort` : model;
  const rough = (tokens: number) => formatNumber(Number(tokens.toPrecision(2)));
  const range =
    low === null || high === null ? '' : ` (90% interval of the saving: ${rough(low)} to ${rough(high)})`;
  const outcome = `${candidate} in place of ${baseline} would ${typical < 0 ? 'add' : 'save'} about ${rough(Math.abs(typical))} tokens a week${range}.`;
  return [
    { heading: `Projection: ${projection.experiment}`, level: 3 },
    {
      callout: [
        { strong: 'A projection, not a measurement.' },
        ` ${weekly_tokens > 0 ? outcome : `Nothing in this period ran as ${setting}, so there is nothing to save.`}`,
      ],
      tone: 'neutral',
    },
    {
      paragraph:
        `Study ${run_id} typically saved ${percent(token_saving.typical)} of tokens${cost_saving ? ` and ${percent(cost_saving.typical)} of estimated cost` : ''}. ` +
        `Going by ${plural(days, 'day')} of transcripts, you spend ${rough(weekly_tokens)} tokens a week on ${setting}. ` +
        'This supposes that you have not switched yet, and that your work saves as the short tasks of the study did.',
    },
  ];
}

/** What `--claims` and `--against` add to an audit. */
export interface Checks {
  claims?: CheckedClaim[] | undefined;
  against?: Comparison | undefined;
}

function checkBlocks({ claims, against }: Checks): Block[] {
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
