import type { Block } from '../../../../core/report/document.ts';
import { percent } from '../../../../core/rules/study/wording.ts';
import { plural } from '../../../../core/text.ts';
import { formatNumber } from '../figures.ts';
import type { Projection } from '../projection.ts';

export function projectionBlocks(projection: Projection): Block[] {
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
