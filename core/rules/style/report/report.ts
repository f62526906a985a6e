import type { Block } from '../../../report/document.ts';
import type { Results } from '../../../results.ts';
import type { Exhibits } from '../../rule.ts';
import { gather } from '../evidence.ts';
import { readEvidence } from '../readings.ts';
import { finishedPairs } from '../schedule.ts';
import type { Terms } from '../terms.ts';
import { warningsOf } from '../warnings.ts';
import { countersSection, guardSection } from './counters.ts';
import { driftSection } from './drift.ts';
import { costSection, tasksSection } from './price.ts';
import { repliesSection } from './replies.ts';

export function report({ plan, trials, verdict }: Results<Terms>, exhibits: Exhibits): Block[] {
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
    ...repliesSection(plan, pairs, exhibits),
  ];
}
