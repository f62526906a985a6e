import { warningsAbout } from '../evidence/judge.ts';
import { subjectOf } from '../rules/suite.ts';
import type { Results } from '../evidence/results.ts';
import { describeArm } from '../experiment/arm.ts';
import { armsOf } from '../experiment/plan.ts';
import { bindRule } from '../rules/index.ts';
import type { TrialOutput } from '../rules/rule.ts';
import { describeOutcome, type SetAsideAttempt, type TrialResult } from '../run/trial.ts';
import { localPortsNotices } from '../tasks/local-ports.ts';
import { dollars, plural } from '../text.ts';
import type { Block, Report } from './document.ts';

export const REHEARSAL_NOTICE =
  'REHEARSAL: the model was scripted. This shows that the machine is ready, and nothing about any setting.';

/** The frame that every rule's report shares. */
export function runReport(results: Results, trialOutput: TrialOutput): Report {
  const { rule, plan } = bindRule(results.plan);
  const { verdict, rehearsal } = results;
  return {
    title: `${rehearsal ? 'REHEARSAL: ' : ''}${plan.candidates.map(({ name }) => name).join(' and ')} against ${plan.baseline.name}`,
    blocks: [
      ...(rehearsal ? [{ callout: REHEARSAL_NOTICE, tone: 'warning' as const }] : []),
      {
        callout: { strong: verdict.summary },
        tone: verdict.approved ? 'good' : verdict.valid ? 'neutral' : 'warning',
      },
      ...warningsAbout(results).map((callout) => ({ callout, tone: 'warning' as const })),
      ...(rule.smokeTest ? operatorEvidence(results) : []),
      ...rule.report({ ...results, plan }, trialOutput),
      ...(rule.smokeTest ? [] : operatorEvidence(results)),
      ...trialSection(results, trialOutput),
      { heading: 'Why the verdict fell as it did' },
      { list: verdict.reasons },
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
        `Plan: ${preflight.plan_tier ?? 'none needed'}`,
        `Client version: ${preflight.claude_version_from_command}`,
        `Platform: ${preflight.platform}${preflight.python_version ? `, Python ${preflight.python_version}` : ''}`,
        ...armsOf(plan).map(
          (arm) =>
            `${arm.name}: ${describeArm({ ...arm, model: preflight.applied[arm.name]?.model ?? arm.model })}`,
        ),
        `Estimated spend: ${dollars(results.cost_estimate_usd)}${results.rehearsal ? ', all of it scripted' : ''}`,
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

function trialSection({ plan, trials, unfinished }: Results, trialOutput: TrialOutput): Block[] {
  const setAside = [
    ...trials.flatMap(({ label, set_aside }) => set_aside.map((attempt) => ({ ...attempt, label }))),
    ...unfinished,
  ];
  const passed = trials.filter((trial) => trial.passed).length;
  return [
    { heading: 'Trials' },
    {
      paragraph: `${passed} of ${plural(trials.length, 'trial')} passed. Their output is under raw/ and their changes under diffs/.`,
    },
    ...trials.map((trial) =>
      trialDetails({ ...trial, task: subjectOf(plan.tasks, trial.task) }, trialOutput),
    ),
    ...(setAside.length > 0
      ? [
          { heading: 'Attempts that count for neither arm', level: 3 as const },
          { list: setAside.map((attempt) => `${attempt.label}, ${describeAttempt(attempt)}`) },
        ]
      : []),
  ];
}

function trialDetails(trial: TrialResult, trialOutput: TrialOutput): Block {
  const diff = trialOutput.diff(trial.label);
  return {
    details: `${trial.label}, ${describeOutcome(trial)}`,
    blocks: [
      {
        paragraph:
          `${trial.reason ?? ''} ${plural(trial.model_calls, 'model call')}, ${spend(trial.cost_estimate_usd)}${trial.kept_from ? `, paid for by ${trial.kept_from}` : ''}.`.trim(),
      },
      { list: trial.set_aside.map(describeAttempt) },
      diff ? { code: diff, language: 'diff' } : { paragraph: 'No file was changed.' },
    ],
  };
}

function describeAttempt({
  attempt,
  outcome,
  reason,
  model_calls,
  cost_estimate_usd,
}: SetAsideAttempt): string {
  return `attempt ${attempt}, ${outcome} after ${plural(model_calls, 'model call')} (${spend(cost_estimate_usd)}): ${reason}`;
}

const spend = (costUsd: number | null) => (costUsd === null ? 'cost not reported' : dollars(costUsd));
