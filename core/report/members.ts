import type { Results } from '../evidence/results.ts';
import { armsOf } from '../experiment/plan.ts';
import { sharesOf } from '../run/shared.ts';
import { dollars } from '../text.ts';
import type { Block } from './document.ts';

/** Who ran what in a shared study, what each paid, and how their set-ups differ. */
export function membersSection({ plan, members, trials, run_id }: Results): Block[] {
  if (!members) return [];
  const arms = armsOf(plan).map(({ name }) => name);
  const shares = sharesOf(members, trials, run_id);
  const rows = shares.map(({ name, pairs, spent_usd, ...member }) => [
    member.run_id === run_id ? `${name} (this machine)` : name,
    String(pairs),
    ...arms.map((arm) => String(member.trials.filter((trial) => trial.arm === arm && trial.passed).length)),
    dollars(spent_usd),
  ]);
  const kinds = [...new Set(members.flatMap(({ setup }) => Object.keys(setup)))];
  const differences = kinds
    .filter((kind) => new Set(members.map(({ setup }) => setup[kind]?.hash)).size > 1)
    .map(
      (kind) =>
        `Their set-ups differ in parts of the kind "${kind}": ${shares.map(({ name, setup }) => `${name} has ${setup[kind]?.count ?? 0}`).join(', ')}.`,
    );
  return [
    { heading: 'Members' },
    {
      paragraph:
        'Both trials of a pair ran on one machine, and the verdict is about the members together. Each keeps the evidence of its own trials. What it paid includes trials that did not come to count.',
    },
    { table: { header: ['Member', 'Pairs', ...arms.map((arm) => `Passed with ${arm}`), 'Paid'], rows } },
    ...(differences.length > 0
      ? [{ list: differences }]
      : kinds.length > 0
        ? [{ paragraph: 'All had the same set-up.' }]
        : []),
  ];
}
