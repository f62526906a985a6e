import type { Period } from '../../../features/audit/days.ts';
import type { Summary } from '../../../features/audit/summary.ts';
import { sumEstimates, type Context } from './context.ts';
import { countByEvent, type Hook } from './hooks.ts';
import type { Tally } from './usage.ts';

/** What is read off a machine. */
export interface Findings {
  period: Period;
  time_zone: string;
  home: string;
  /** Null when only the user's own configuration was read. */
  project: string | null;
  hook_census: Hook[];
  /** The `disableAllHooks` setting. */
  hooks_disabled: boolean;
  context: Context;
  /** The client deletes transcripts that are older. */
  retention_days: number;
  problems: string[];
}

export type Audit = Summary & Findings & Tally;

export function assembleAudit(findings: Findings, tally: Tally): Audit {
  const { totals, ...breakdowns } = tally;
  const { period, ...details } = findings;
  const { hook_census: hooks, context } = findings;
  const enabled = context.skills.filter((listing) => listing.enabled);
  const skills = context.skills.filter(({ kind }) => kind === 'skill');
  const ifAsked = (figure: number) => (context.client_version === null ? null : figure);
  return {
    format: 1,
    period,
    totals,
    hooks: countByEvent(hooks),
    configuration: {
      context_tokens: ifAsked(context.estimated_tokens),
      request_tokens: context.request_tokens,
      instruction_tokens: ifAsked(sumEstimates(context.files)),
      skill_tokens: ifAsked(sumEstimates(enabled)),
      skills: ifAsked(skills.filter((skill) => skill.enabled).length),
      disabled_skills: ifAsked(skills.filter((skill) => !skill.enabled).length),
      missing_scripts: hooks.filter(({ missing }) => missing.length > 0).length,
      model_hooks: hooks.filter(({ calls_model }) => calls_model).length,
    },
    ...details,
    ...breakdowns,
    blocks: tally.blocks.map((row) => {
      // A block by JSON is recorded under the hook's status message, if it has one.
      const named = hooks.find(
        ({ event, status_message }) => event === row.event && status_message && status_message === row.hook,
      );
      return named ? { ...row, hook: named.action } : row;
    }),
  };
}

/** A path as its user would write it, which also holds on their other machines. */
export function fromHome({ home }: Pick<Audit, 'home'>, path: string): string {
  return path.startsWith(`${home}/`) ? `~${path.slice(home.length)}` : path;
}
