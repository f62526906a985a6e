import type { Block, Report } from '../../../../core/report/document.ts';
import { dollars, plural } from '../../../../core/text.ts';
import { percent } from '../../../../core/rules/study/wording.ts';
import { describePeriod } from '../../../../features/audit/days.ts';
import type { Summary } from '../../../../features/audit/summary.ts';
import type { Advice } from '../advice/advice.ts';
import { fromHome, type Audit } from '../audit.ts';
import { formatNumber } from '../figures.ts';
import type { ListPrice } from '../list-price.ts';
import type { Projection } from '../projection.ts';
import { checkBlocks, type Checks } from './checks.ts';
import { contextBlocks, hookBlocks } from './setup.ts';
import { priceBlocks, usageBlocks } from './usage.ts';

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
      { heading: 'The largest costs, and what to do' },
      {
        paragraph:
          advice.length > 0
            ? 'These overlap, so they do not add up. Nothing has been changed.'
            : 'Nothing here is large enough to act on.',
      },
      ...advice.flatMap((item, index) => adviceBlocks(item, index + 1, audit.totals.total_tokens)),
      ...audit.projections.flatMap(projectionBlocks),
      ...priceBlocks(audit.list_price),
      ...usageBlocks(audit),
      ...hookBlocks(audit),
      ...contextBlocks(audit),
    ],
  };
}

export function headline({ totals, period }: Pick<Summary, 'totals' | 'period'>): string {
  const { total_tokens, assistant_turns, user_messages, sessions } = totals;
  return `${plural(total_tokens, 'token')} ${describePeriod(period)}: ${plural(assistant_turns, 'turn')} for ${plural(user_messages, 'message')} of yours, in ${plural(sessions, 'session')}.`;
}

function adviceBlocks(
  { title, tokens, usd, estimated, finding, steps }: Advice,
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
    ? [
        {
          strong: `${estimated ? 'An estimated ' : ''}${plural(tokens, 'token')}${ofAll}${usd ? `, or about ${dollars(usd)} at list prices` : ''}.`,
        },
        ' ',
      ]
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
