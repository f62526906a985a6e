import type { Block, Report } from '../../../../core/report/document.ts';
import { plural } from '../../../../core/text.ts';
import type { CombinedAudit } from '../../../../features/audit/combine.ts';
import { figuresOf } from '../figures.ts';
import { checkBlocks, type Checks } from './checks.ts';
import { headline } from './machine.ts';
import { table } from './tables.ts';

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
