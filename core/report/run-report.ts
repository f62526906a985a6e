import { warningsAbout, withoutEvidence } from '../evidence/judge.ts';
import { describePlans, type Results } from '../evidence/results.ts';
import { describeArm } from '../experiment/arm.ts';
import { armsOf, describeClients, namesClients } from '../experiment/plan.ts';
import { bindRule } from '../rules/index.ts';
import { localPortsNotices } from '../tasks/local-ports.ts';
import { dollars, plural, shareOfWeek } from '../text.ts';
import type { Block, Report } from './document.ts';
import { membersSection } from './members.ts';
import { describePrices, METERED_NOTICE } from './money.ts';
import { setupSection } from './setup.ts';
import { tasksByArms, trialSection, type TrialRecords } from './trials.ts';

export const REHEARSAL_NOTICE =
  'REHEARSAL: the model was scripted. This shows that the machine is ready, and nothing about any setting.';

/** The frame that every rule's report shares: the answer, then the trials, then the statistics and the controls. */
export function runReport(stored: Results, records: TrialRecords): Report {
  const { rule, plan } = bindRule(stored.plan);
  const results = { ...stored, plan };
  const { verdict, rehearsal } = results;
  const lacksEvidence = verdict.summary === withoutEvidence(plan, [], []).summary;
  const warnings = [...(lacksEvidence ? verdict.reasons : []), ...warningsAbout(results)];
  const sections =
    plan.rule === 'quick'
      ? [...operatorEvidence(results), ...rule.report(results, records)]
      : rule.report(results, records);
  const names =
    plan.candidates.length > 3
      ? [plural(plan.candidates.length, 'setting')]
      : plan.candidates.map(({ name }) => name);
  const grid = tasksByArms(results, records);
  return {
    title: `${rehearsal ? 'REHEARSAL: ' : ''}${[names.slice(0, -1).join(', '), names.at(-1)].filter(Boolean).join(' and ')} against ${plan.baseline.name}`,
    blocks: [
      ...(rehearsal ? [{ callout: REHEARSAL_NOTICE, tone: 'warning' as const }] : []),
      {
        callout: { strong: verdict.summary },
        tone: verdict.approved ? 'good' : verdict.valid ? 'neutral' : 'warning',
      },
      ...(plan.metered
        ? [
            {
              callout: `${METERED_NOTICE} By the client's estimate this run cost ${dollars(results.cost_estimate_usd)}.`,
              tone: 'warning' as const,
            },
          ]
        : []),
      ...warnings.map((callout) => ({ callout, tone: 'warning' as const })),
      ...(rule.lead ? [...rule.lead(results), ...grid, ...sections] : [...sections, ...grid]),
      ...membersSection(results),
      ...setupSection(results),
      ...(plan.rule === 'quick' ? [] : operatorEvidence(results)),
      ...trialSection(results, records),
      // A ladder leads with its findings.
      ...(verdict.decision === 'COMPARED'
        ? []
        : [{ heading: 'Why the verdict fell as it did' }, { list: verdict.reasons }]),
      { paragraph: `Decision: ${verdict.decision}${rehearsal ? ' (REHEARSAL)' : ''}` },
    ],
  };
}

function operatorEvidence(results: Results): Block[] {
  const { plan, preflight, controls } = results;
  const kept = results.trials.filter(({ kept_from }) => kept_from).length;
  const passedThrough = preflight.passed_through_variables;
  return [
    { heading: 'Operator evidence' },
    {
      list: [
        `Run: ${results.run_id} of ${plan.experiment} on ${results.machine}, ended ${results.finished_at}`,
        `Plan: ${plan.metered ? 'none, since an API key paid' : describePlans(preflight)}`,
        `Client version: ${namesClients(plan) ? describeClients(plan) : preflight.claude_version_from_command}`,
        `Platform: ${preflight.platform}${preflight.python_version ? `, Python ${preflight.python_version}` : ''}`,
        ...armsOf(plan).map(
          (arm) =>
            `${arm.name}: ${describeArm({ ...arm, model: preflight.applied[arm.name]?.model ?? arm.model })}`,
        ),
        `Estimated spend: ${results.weekly_share === undefined ? '' : `${shareOfWeek(results.weekly_share)} of your weekly allowance, or `}${armsOf(plan).some(({ prices }) => prices === null) ? 'unknown, for want of a price' : dollars(results.cost_estimate_usd)}${results.rehearsal ? ', all of it scripted' : ''}`,
        ...new Set(armsOf(plan).flatMap(describePrices)),
        ...(kept > 0 ? [`Kept from earlier runs, and no part of that spend: ${plural(kept, 'trial')}`] : []),
        ...(passedThrough.length > 0 ? [`Variables passed through: ${passedThrough.join(', ')}`] : []),
        ...localPortsNotices(plan.tasks),
        ...(results.credits_enabled_knowingly
          ? ['Run with --credits-enabled: usage credits were known to be on.']
          : []),
      ],
    },
    {
      table: {
        header: ['Control', 'Holds', 'Measured'],
        rows: controls.map(({ name, holds, detail }) => [name, holds ? 'yes' : { strong: 'NO' }, detail]),
      },
    },
  ];
}
