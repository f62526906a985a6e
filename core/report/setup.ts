// The user's own set-up in words: before anything is spent, and in the report.
import type { Results } from '../evidence/results.ts';
import { byAgent } from '../experiment/agents.ts';
import type { Arm } from '../experiment/arm.ts';
import { runsHooks } from '../experiment/parts/setup.ts';
import { armsOf, type Plan } from '../experiment/plan.ts';
import {
  callsFor,
  countParts,
  FAILED_HOOK,
  nameOf,
  nameParts,
  totalOf,
  untestedLosses,
  type SetupPart,
} from '../setup/parts.ts';
import { plural } from '../text.ts';
import type { Block } from './document.ts';

const MOST_ROWS = 40;

/** What the arms have, how they differ, and what could not be carried in. Empty if no arm has the set-up. */
export function setupLines(plan: Plan): string[] {
  return [
    ...byAgent(armsOf(plan)).flatMap(linesOfAgent),
    ...(plan.tasks_left_out ?? []).map(
      ({ name, quoted_by }) => `The task ${name} is left out, since ${quoted_by} quotes its fix.`,
    ),
  ];
}

function linesOfAgent(arms: Arm[]): string[] {
  const first = arms.find(({ setup }) => setup);
  if (!first?.setup) return [];
  const outside = (what: string, has: (arm: Arm) => boolean | undefined) => {
    const names = arms.filter(has).map(({ name }) => name);
    return names.length > 0 ? [`In ${names.join(' and ')}, ${what} outside the sandbox.`] : [];
  };
  const live = [...new Set(arms.flatMap(({ setup }) => setup?.live ?? []))];
  const others = arms.filter((arm) => arm !== first);
  const alike = others.filter((arm) => !difference(first, arm)).map(({ name }) => name);
  return [
    `${first.name} has your set-up${lessOf(first)}: the everyday tools, and ${countParts(first.setup.parts).replace(/^nothing$/, 'nothing else')}.`,
    ...(alike.length > 0
      ? [`${alike.join(', ')} ${alike.length > 1 ? 'have' : 'has'} the same set-up.`]
      : []),
    ...others.flatMap((arm) => difference(first, arm) ?? []),
    ...outside('your hooks, and whatever they start of the model’s code, run', ({ setup }) =>
      runsHooks(setup),
    ),
    ...live.flatMap((server) =>
      outside(`the real MCP server ${server} takes calls and acts`, ({ setup }) =>
        setup?.live.includes(server),
      ),
    ),
    ...(first.setup.parts.some(({ kind, name }) => kind === 'mcp' && !live.includes(name))
      ? [
          `A stand-in offers the tools of each ${live.length > 0 ? 'other ' : ''}MCP server, and refuses every call.`,
        ]
      : []),
    ...untestedLosses(arms.flatMap(({ setup }) => setup?.left_out ?? [])).map(
      (loss) => `${loss} \`calibrate apply\` will not do that unless you add --include-untested.`,
    ),
    ...first.setup.not_carried,
  ];
}

const lessOf = ({ setup }: Arm) => (setup?.left_out.length ? ` without ${nameParts(setup.left_out)}` : '');

function difference(first: Arm, { name, setup }: Arm): string | undefined {
  if (!setup || !first.setup) return `${name} has none of it.`;
  const notIn = (parts: SetupPart[], others: SetupPart[]) =>
    parts.filter(({ hash }) => !others.some((other) => other.hash === hash));
  const [lacks, adds] = [notIn(first.setup.parts, setup.parts), notIn(setup.parts, first.setup.parts)];
  if (lacks.length + adds.length === 0) return undefined;
  const saved = first.setup.everyday_tokens - setup.everyday_tokens;
  const changes = [
    lacks.length > 0 && `does without ${nameParts(lacks)}`,
    adds.length > 0 && `also has ${nameParts(adds)}`,
  ];
  const size =
    setup.left_out.length + first.setup.left_out.length > 0
      ? ` Measured on your own client, that is ${plural(Math.abs(saved), 'token')} ${saved < 0 ? 'more' : 'fewer'} on every turn, of ${first.setup.everyday_tokens.toLocaleString('en-US')}.`
      : '';
  return `${name} ${changes.filter(Boolean).join(', and ')}.${size}`;
}

/** How often an arm's trials made each call, those of an extended run included. */
export function callsOfArm(
  { plan, trials }: Pick<Results, 'plan' | 'trials'>,
  name: string,
): Record<string, number> {
  const sums = { ...plan.earlier_calls?.[name] };
  for (const { calls = {} } of trials.filter(({ arm }) => arm === name))
    for (const [call, count] of Object.entries(calls)) sums[call] = (sums[call] ?? 0) + count;
  return sums;
}

/** For each part: what it adds to every turn, and how often it was called in the trials and in the user's own sessions. */
export function setupSection({ plan, trials }: Results): Block[] {
  const arms = armsOf(plan).filter(({ setup }) => setup);
  const days = arms[0]?.setup?.days_of_use;
  if (days === undefined) return [];
  const all = [
    ...new Map(arms.flatMap(({ setup }) => setup?.parts ?? []).map((part) => [part.hash, part])).values(),
  ];
  const made = arms.map(({ name }) => callsOfArm({ plan, trials }, name));
  const rows = all
    .filter(({ kind }) => kind !== 'setting' && kind !== 'hook')
    .map((part) => {
      const isCalled = callsFor(part, {}) !== undefined;
      const calls = arms.map(({ setup }, index) =>
        setup?.parts.some(({ hash }) => hash === part.hash)
          ? totalOf(part, all, (each) => callsFor(each, made[index] ?? {}) ?? 0)
          : undefined,
      );
      const tokens = totalOf(part, all, (each) => each.tokens);
      const uses = totalOf(part, all, (each) => each.uses ?? 0);
      return {
        part,
        isCalled,
        calls,
        tokens,
        uses,
        differs: calls.includes(undefined),
        wasCalled: calls.some(Boolean),
      };
    })
    .sort(
      (a, b) =>
        Number(b.differs) - Number(a.differs) ||
        Number(b.wasCalled) - Number(a.wasCalled) ||
        b.tokens - a.tokens,
    );

  const table = (shown: typeof rows): Block => ({
    table: {
      header: [
        'Part',
        'Tokens a turn',
        ...arms.map(({ name }) => `Calls in ${name}`),
        'Calls in your sessions',
      ],
      rows: shown.map(({ part, isCalled, calls, tokens, uses }) => [
        nameOf(part).replace(/^the /, ''),
        tokens.toLocaleString('en-US'),
        ...calls.map((count) =>
          count === undefined ? 'left out' : isCalled ? String(count) : whenRead(part),
        ),
        isCalled ? String(uses) : whenRead(part),
      ]),
    },
  });
  const [shown, more] = [rows.slice(0, MOST_ROWS), rows.slice(MOST_ROWS)];
  return [
    { heading: 'What each part of your set-up did' },
    { list: setupLines(plan) },
    ...untestedParts({ plan, trials }).map((callout) => ({ callout, tone: 'warning' as const })),
    ...(rows.length > 0 ? [table(shown)] : []),
    ...(more.length > 0
      ? [
          { details: `${plural(more.length, 'more part')}`, blocks: [table(more)] },
          { markdown: [table(more)] },
        ]
      : []),
    {
      paragraph: `Tokens are estimated from the client's request. Your sessions are ${plural(days, 'day')} of transcripts, from every project.`,
    },
  ];
}

const whenRead = ({ on_demand }: SetupPart) => (on_demand ? 'read on demand' : 'always read');

/** What the trials cannot say of the parts that these candidates do without. */
export function untestedParts(
  { plan, trials }: Pick<Results, 'plan' | 'trials'>,
  candidates: Arm[] = plan.candidates,
): string[] {
  const { parts = [], live = [], days_of_use = 0 } = plan.baseline.setup ?? {};
  const isLeftOut = ({ hash }: SetupPart) =>
    candidates.some(({ setup }) => setup?.left_out.some((part) => part.hash === hash));
  const dropped = parts.filter((part) => isLeftOut(part) && callsFor(part, {}) !== undefined);
  const made = armsOf(plan).map(({ name }) => callsOfArm({ plan, trials }, name));
  const callsOf = (part: SetupPart) =>
    totalOf(part, parts, (each) => made.reduce((sum, calls) => sum + (callsFor(each, calls) ?? 0), 0));
  const uncalled = dropped.filter((part) => callsOf(part) === 0);
  const refused = dropped.filter(
    (part) => part.kind === 'mcp' && !live.includes(part.name) && callsOf(part) > 0,
  );
  const uses = uncalled.reduce((sum, part) => sum + (part.uses ?? 0), 0);
  const failedHooks = made.reduce((sum, calls) => sum + (calls[FAILED_HOOK] ?? 0), 0);
  return [
    failedHooks > 0 &&
      `Hooks ended in an error ${plural(failedHooks, 'time')} in the trials, which cannot show what they are worth when they work. Their output is in the run's raw folder.`,
    uncalled.length > 0 &&
      `No trial called ${nameParts(uncalled)}. A study cannot show that a part is useless when its tasks never call for it. ${days_of_use > 0 ? `Your own sessions made ${plural(uses, 'such call')} in ${plural(days_of_use, 'day')}.` : 'There is no transcript to say how much you use them.'}`,
    refused.length > 0 &&
      `The trials called ${nameParts(refused)} and were refused by a stand-in, so they cannot show what the real one is worth. Name it under live_mcp to find out.`,
  ].filter((line) => line !== false);
}
