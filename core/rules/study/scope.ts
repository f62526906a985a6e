import { plural } from '../../text.ts';
import type { StudyPlan } from './terms.ts';

/** What a switch does not promise. */
export function uncovered({ tasks, limits, terms, baseline, client_version }: StudyPlan): string[] {
  return [
    `Work unlike this suite: ${plural(tasks.length, 'repair task')}, each within ${plural(limits.max_turns, 'model call')}. Long sessions, design and review were not tested.`,
    `A small loss of quality: a pass rate up to ${Math.round(terms.pass_margin * 100)} points lower counts as good enough.`,
    'Rare blow-ups: the saving is the typical one, and an occasional very costly run can cancel it.',
    `Models and clients other than ${baseline.model} on ${client_version}.`,
    'Your MCP servers, plugins and skills, and any CLAUDE.md or hook that the arms did not name.',
  ];
}
