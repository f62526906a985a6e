import { describeArm } from '../experiment/arm.ts';
import { armsOf, describeClients, type Plan, type PlannedTask } from '../experiment/plan.ts';
import { sha256 } from '../hash.ts';
import { describeRule } from '../rules/index.ts';
import { localPortsNotices } from '../tasks/local-ports.ts';
import type { Block, Report } from './document.ts';
import { describePrices, METERED_NOTICE } from './money.ts';
import { REHEARSAL_NOTICE } from './run-report.ts';
import { setupLines } from './setup.ts';

/** `preregistered_failures.md`: the plan in words. */
export function preregistration(plan: Plan): Report {
  const arms = armsOf(plan).map(
    (arm) =>
      `${arm.name}: ${describeArm(arm)}${arm.claude_md ? ` (text ${sha256(arm.claude_md.text)})` : ''}`,
  );
  return {
    title: `Preregistration of ${plan.run_id}`,
    blocks: [
      ...(plan.rehearsal ? [{ paragraph: REHEARSAL_NOTICE }] : []),
      ...(plan.metered ? [{ paragraph: METERED_NOTICE }] : []),
      {
        paragraph: `Frozen at ${plan.registered_at} for client ${describeClients(plan)}, before any fixture was broken. Seed: ${plan.seed}.`,
      },
      ...localPortsNotices(plan.tasks).map((paragraph) => ({ paragraph })),
      { heading: 'Arms' },
      { list: [...arms, ...new Set(armsOf(plan).flatMap(describePrices)), ...setupLines(plan)] },
      { heading: 'Limits' },
      { list: Object.entries(plan.limits).map(([key, value]) => `${key}: ${value}`) },
      { heading: 'Decision rule' },
      ...describeRule(plan),
      { heading: 'Breaks' },
      ...plan.tasks.flatMap(describeTask),
    ],
  };
}

function describeTask({ name, hash, breaks }: PlannedTask): Block[] {
  return [
    { heading: name, level: 3 },
    { paragraph: `Task hash: ${hash}` },
    ...breaks.flatMap(({ file, from, to, fails }): Block[] => [
      { paragraph: ['In ', { code: file }, ':'] },
      {
        code: [
          ...(from === null ? [] : [`From: ${from}`, `To: ${to}`]),
          ...fails.map((test) => `Must fail: ${test}`),
        ].join('\n'),
      },
    ]),
  ];
}

/** The From and To texts that a preregistration leaves out. */
export function unnamedBreaks(text: string, tasks: PlannedTask[]): string[] {
  const squeeze = (words: string) => words.replace(/\s+/g, ' ').trim();
  const written = squeeze(text);
  return tasks
    .flatMap(({ breaks }) => breaks.flatMap(({ from, to }) => [from ?? '', to ?? '']))
    .filter((piece) => !written.includes(squeeze(piece)));
}
