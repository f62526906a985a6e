import { byAgent } from '../../experiment/agents.ts';
import { armsOf, clientVersionOf, describeClients, namesClients } from '../../experiment/plan.ts';
import { runCommand } from '../../run/run.ts';
import type { Verdict } from '../../run/verdict.ts';
import { dollars, plural } from '../../text.ts';
import type { Interval } from '../study/figures.ts';
import { percent, points } from '../study/wording.ts';
import { named } from '../suite.ts';
import { lastPair, type ComparePlan, type Tally } from './procedure.ts';
import { bestRung, differencesOf, rungsOf, uninformativeTasks, type Difference, type Rung } from './rungs.ts';

export function verdictOf(plan: ComparePlan, tally: Tally): Verdict {
  const rungs = rungsOf(plan, tally);
  // A study runs on one version of one agent, so it could not repeat such a comparison.
  const differences = namesClients(plan) ? differencesOf(plan, tally) : undefined;
  const mixesAgents = byAgent(armsOf(plan)).length > 1;
  const isStudiable = (name: string) =>
    !plan.baseline.client && plan.candidates.some((arm) => arm.name === name && !arm.client);
  const best =
    differences && !mixesAgents
      ? undefined
      : bestRung(rungs.filter(({ name }) => name === plan.baseline.name || isStudiable(name)));
  const command = best && `${runCommand(plan)} --study ${best.name}`;
  const found = best
    ? `${best.name} looks the best to study`
    : `none looks worth a study against ${plan.baseline.name}`;
  const size = `${plural(tally.pairs, 'trial')} each on ${plural(tally.tasks.length, 'task')}`;
  const isCapped = tally.pairs < plan.limits.max_pairs && tally.pairs >= lastPair(plan, tally);
  return {
    decision: 'COMPARED',
    valid: true,
    approved: null,
    summary: mixesAgents
      ? `Agents were compared at list prices, with ${size}. A comparison approves none.`
      : differences
        ? `Clients were compared, with ${size}: ${describeClients(plan)}. A comparison approves none.`
        : `Of ${rungs.length} settings, with ${size}, ${found}. A comparison approves none.`,
    reasons: [
      ...(differences ?? []).map((difference) => describeDifference(plan, difference)),
      ...findingsOf(plan, tally, rungs),
      ...(isCapped
        ? [`Another task could have passed the cap of ${dollars(plan.limits.max_cost_usd)}.`]
        : []),
      ...(command
        ? [`\`${command}\` finds out whether ${best.name} can replace ${plan.baseline.name}.`]
        : []),
    ],
    pairs: tally.pairs,
    details: {
      table: tableLines(tableOf(rungs)),
      rungs,
      best: best?.name ?? null,
      study_command: command ?? null,
      ...uninformativeTasks(tally),
      ...(differences && {
        differences,
        client_versions: Object.fromEntries(
          armsOf(plan).map(({ name }) => [name, clientVersionOf(plan, name)]),
        ),
      }),
    },
  };
}

function describeDifference(
  plan: ComparePlan,
  { name, pass_rate: pass, cost_usd: cost }: Difference,
): string {
  const arm = (armName: string) => `${armName} (${clientVersionOf(plan, armName)})`;
  const signed = (usd: number) => `${usd > 0 ? '+' : ''}${dollars(usd)}`;
  const range = ({ low, high }: Interval, format: (value: number) => string) =>
    `(90%: ${format(low)} to ${format(high)}${low <= 0 && high >= 0 ? ', so it may be chance' : ''})`;
  const costs = cost ? `by ${signed(cost.estimate)} ${range(cost, signed)}` : 'by an unknown amount';
  return `From ${arm(plan.baseline.name)} to ${arm(name)}, the pass rate changes by ${points(pass.estimate)} points ${range(pass, points)}, and the cost of a trial ${costs}.`;
}

export function tableOf(rungs: Rung[]): { header: string[]; rows: string[][] } {
  const isSmall = rungs.some(({ cost_usd }) => cost_usd && cost_usd.estimate < 0.1);
  const money = (usd: number) => `$${usd.toFixed(isSmall ? 4 : 2)}`;
  const range = ({ estimate, low, high }: Interval, format: (value: number) => string) =>
    `${format(estimate)} (${format(low)} to ${format(high)})`;
  return {
    header: [
      'Setting',
      'Passed',
      'Pass rate (90%)',
      'Cost of a trial (90%)',
      'Per task solved',
      'Cut by a limit',
    ],
    rows: rungs.map(({ name, passed, trials, pass_rate, cost_usd, cost_per_solved_usd, cut }) => [
      name,
      `${passed} of ${trials}`,
      range(pass_rate, percent),
      cost_usd ? range(cost_usd, money) : 'unknown',
      cost_per_solved_usd === null ? '-' : money(cost_per_solved_usd),
      String(cut),
    ]),
  };
}

function tableLines({ header, rows }: ReturnType<typeof tableOf>): string[] {
  const lines = [header, ...rows];
  const widths = header.map((_, column) => Math.max(...lines.map((cells) => cells[column]?.length ?? 0)));
  return lines.map((cells) =>
    cells
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join('  ')
      .trimEnd(),
  );
}

function findingsOf(plan: ComparePlan, tally: Tally, rungs: Rung[]): string[] {
  const { unsolved, always_solved } = uninformativeTasks(tally);
  const beaten = rungs.filter(({ beaten_by }) => beaten_by.length > 0).map(({ name }) => name);
  const about = (who: string, names: string[]) => {
    const tasks = plan.tasks.filter(({ name }) => names.includes(name));
    return tasks.length > 0 ? [`${who} (${plural(tasks.length, 'task')}): ${named(tasks, 10)}.`] : [];
  };
  return [
    ...(beaten.length > 0
      ? [`Clearly beaten by a setting that passed at least as often for less: ${beaten.join(', ')}.`]
      : []),
    ...rungs
      .filter(({ unpriced }) => unpriced > 0)
      .map(
        ({ name, unpriced }) =>
          `The cost of ${name} leaves out ${plural(unpriced, 'trial')} that never reported one, so it may be too low.`,
      ),
    ...about('Solved by no setting', unsolved),
    ...about('Solved every time by every setting', always_solved),
  ];
}
