import type { Results } from '../../../evidence/results.ts';
import type { Block } from '../../../report/document.ts';
import type { TrialOutput } from '../../rule.ts';
import { gather } from '../evidence.ts';
import { readEvidence } from '../readings.ts';
import { warningsOf } from '../register.ts';
import { finishedPairs } from '../schedule.ts';
import type { Terms } from '../terms.ts';
import { countersSection, guardSection } from './counters.ts';
import { driftSection } from './drift.ts';
import { costSection, tasksSection } from './price.ts';
import { repliesSection } from './replies.ts';

export function report({ plan, trials, verdict }: Results<Terms>, trialOutput: TrialOutput): Block[] {
  const pairs = finishedPairs(plan, trials);
  if (pairs.length === 0) return [{ paragraph: 'No pair of replies was finished, so nothing was counted.' }];
  const evidence = gather(plan, trials);
  const { counters: findings, drift } = readEvidence(plan.terms, evidence, verdict.valid);
  return [
    ...warningsOf(plan, evidence, findings).map((callout): Block => ({ callout, tone: 'warning' })),
    ...countersSection(plan, findings),
    ...tasksSection(plan, pairs),
    ...costSection(plan, pairs),
    ...guardSection(plan, findings),
    ...driftSection(plan, drift, pairs),
    ...repliesSection(plan, pairs, trialOutput),
  ];
}
