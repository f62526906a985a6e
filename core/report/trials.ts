// The trials of a run: tasks by arms, each pair side by side, and why a trial failed.
import type { Results } from '../evidence/results.ts';
import type { Limits } from '../experiment/limits.ts';
import { armsOf, type Plan } from '../experiment/plan.ts';
import type { TrialOutput } from '../rules/rule.ts';
import { subjectOf } from '../rules/suite.ts';
import { describeOutcome, type ModelStep, type SetAsideAttempt, type TrialResult } from '../run/trial.ts';
import { abridged, dollars, duration, plural } from '../text.ts';
import type { Block, Grid, Span } from './document.ts';

/** What the run's folder holds of a trial. Each is empty where nothing was stored. */
export interface TrialRecords extends TrialOutput {
  /** What the model was sent. */
  messages(trial: TrialResult): string[];
  steps(trial: Pick<TrialResult, 'label' | 'arm'>): Promise<ModelStep[]>;
  failedTests(label: string): { test: string; output: string }[];
}

/** For the steps of all trials together, so that the page of a long study still opens at once. */
const STEP_CHARACTERS = 12_000_000;
/** A failed trial's steps are the ones that get read, so they have this many times the room. */
const FAILED_WEIGHT = 4;
/** The lengths that a step's texts may be cut to. The longest that fits the trial's room is used. */
const TEXT_LENGTHS = [8000, 4000, 2000, 1000, 700, 500, 350, 250];
const SHORTEST_TEXT = 160;
const OUTPUTS_UNFOLDED = 3;

export function tasksByArms(results: Results, records: TrialRecords): Block[] {
  if (results.trials.length === 0) return [];
  return [{ grid: { heading: 'Trials passed, by task', ...gridOf(results, results.trials, records) } }];
}

export function trialSection(results: Results, records: TrialRecords): Block[] {
  const { plan, trials, unfinished, surplus = [] } = results;
  const failed = trials.filter(({ passed }) => !passed);
  const kept = trials.filter(({ kept_from }) => kept_from);
  const setAside = [
    ...[...trials, ...surplus].flatMap(({ label, set_aside }) =>
      set_aside.map((attempt) => ({ ...attempt, label })),
    ),
    ...unfinished,
  ];
  const name = (trial: TrialResult) =>
    `${trial.label}, ${describeOutcome({ ...trial, task: subjectOf(plan.tasks, trial.task) })}`;
  const surplusUsd = surplus.reduce((sum, trial) => sum + (trial.cost_estimate_usd ?? 0), 0);
  const failures = failed.flatMap((trial): Block[] => [
    { paragraph: { strong: name(trial) } },
    ...whyFailed(trial, plan.limits, records),
  ]);
  return [
    { heading: 'Trials' },
    {
      paragraph: `${trials.length - failed.length} of ${plural(trials.length, 'trial')} passed. All of their output is under raw/ and their changes under diffs/.`,
    },
    {
      markdown: [
        ...section('Why trials failed', failed, failures),
        ...section('Trials kept from earlier runs', kept, [
          { list: kept.map((trial) => `${name(trial)}, kept from ${trial.kept_from}`) },
        ]),
      ],
    },
    ...section('Trials that ran ahead of the verdict', surplus, [
      {
        paragraph: `The run ended before the turn of ${plural(surplus.length, 'trial')} that had already begun. That work was paid for (${dollars(surplusUsd)} of the spend), and counts for nothing in this verdict.`,
      },
      { markdown: [{ list: surplus.map((trial) => `${name(trial)} (${spend(trial.cost_estimate_usd)})`) }] },
      { grid: gridOf(results, surplus, records) },
    ]),
    ...section('Attempts that count for neither arm', setAside, [
      { list: setAside.map((attempt) => `${attempt.label}, ${describeAttempt(attempt)}`) },
    ]),
  ];
}

function section(heading: string, subjects: unknown[], blocks: Block[]): Block[] {
  return subjects.length > 0 ? [{ heading, level: 3 }, ...blocks] : [];
}

function gridOf(
  { plan, trials: counted, surplus = [] }: Results,
  trials: TrialResult[],
  records: TrialRecords,
): Grid {
  const weight = ({ passed }: TrialResult) => (passed ? 1 : FAILED_WEIGHT);
  const total = [...counted, ...surplus].reduce((sum, trial) => sum + weight(trial), 0);
  const roomOf = (trial: TrialResult) => (STEP_CHARACTERS * weight(trial)) / total;
  const arms = armsOf(plan)
    .map(({ name }) => name)
    .filter((name) => trials.some(({ arm }) => arm === name));
  const rowOf = (task: string) => {
    const own = trials.filter((trial) => trial.task === task);
    const cells = arms.map((name) => {
      const run = own.filter(({ arm }) => arm === name);
      return run.length > 0 ? `${run.filter(({ passed }) => passed).length} of ${run.length}` : 'not run';
    });
    const pairs = [...new Set(own.map(({ pair }) => pair))].map((number) => {
      const sides = arms.map((name) => own.find(({ arm, pair }) => arm === name && pair === number));
      const present = sides.filter((trial) => trial !== undefined);
      return {
        number,
        trials: sides.map((trial) => (trial ? { passed: trial.passed, kept: !!trial.kept_from } : null)),
        content: () => sideBySide(plan, present, records, roomOf),
      };
    });
    const isTalk = own.every(({ message_count }) => message_count !== undefined);
    return {
      task: isTalk ? 'Conversations, which pass if answered' : subjectOf(plan.tasks, task),
      cells,
      pairs,
    };
  };
  const tasks = new Set([...plan.tasks.map(({ name }) => name), ...trials.map(({ task }) => task)]);
  return { arms, rows: [...tasks].map(rowOf).filter(({ pairs }) => pairs.length > 0) };
}

/** How each trial ended comes first, since that is what a reader opened the pair for. */
async function sideBySide(
  { limits }: Plan,
  trials: TrialResult[],
  records: TrialRecords,
  roomOf: (trial: TrialResult) => number,
): Promise<Block[]> {
  const sides = await Promise.all(
    trials.map(async (trial) => ({ trial, steps: await records.steps(trial) })),
  );
  const rowOf =
    (shown: typeof sides) =>
    (blocksOf: (side: (typeof sides)[number]) => Block[], otherwise = ''): Block => ({
      columns: shown.map((side) => {
        const blocks = blocksOf(side);
        return { title: side.trial.arm, blocks: blocks.length > 0 ? blocks : [{ paragraph: otherwise }] };
      }),
    });
  const messages = trials[0] ? records.messages(trials[0]) : [];
  const isDenied = (step: ModelStep) => step.kind === 'call' && step.end === 'denied';
  const opening: Block[] = [
    rowOf(sides)(({ trial }) => [
      ...outcomeOf(trial),
      ...(trial.passed ? [] : whyFailed(trial, limits, records)),
    ]),
    { heading: 'Prompt', level: 3 },
    ...(messages.length > 0 ? messages : ["The run's folder no longer holds it."]).map((quote) => ({
      quote,
    })),
  ];
  const workOf = (shown: typeof sides, row = rowOf(shown)): Block[] => [
    { heading: 'Last message', level: 3 },
    row(({ steps }) => lastMessage(steps), 'There is none.'),
    { heading: 'Changes', level: 3 },
    row(({ trial }) => {
      const code = records.diff(trial.label);
      return code ? [{ code, language: 'diff' }] : [];
    }, 'No file was changed.'),
    { heading: 'Denied calls', level: 3 },
    shown.some(({ steps }) => steps.some(isDenied))
      ? row(
          ({ steps }) =>
            steps.flatMap((step, index) => (isDenied(step) ? stepBlocks(step, index, 1000) : [])),
          'No call was denied.',
        )
      : { paragraph: 'No call was denied.' },
    { heading: 'Steps', level: 3 },
    row(({ trial, steps }) => allSteps(trial, steps, roomOf(trial)), 'No step is stored.'),
  ];
  // More than two columns of code are too narrow to read.
  return sides.length > 2
    ? [
        ...opening,
        ...sides.map((side) => ({ details: `What ${side.trial.arm} did`, blocks: workOf([side]) })),
      ]
    : [...opening, ...workOf(sides)];
}

function outcomeOf(trial: TrialResult): Block[] {
  const { passed, kept_from, wall_clock_minutes: minutes } = trial;
  const outcome = passed ? 'passed' : 'failed';
  const usage = [
    plural(trial.model_calls, 'model call'),
    spend(trial.cost_estimate_usd),
    ...(minutes === null ? [] : [duration(minutes * 60)]),
  ];
  return [
    { paragraph: [badge(outcome), ` ${usage.join(', ')}. Trial `, { code: trial.label }, '.'] },
    ...(kept_from ? [{ paragraph: [badge('kept'), ` from ${kept_from}, which paid for it.`] }] : []),
    ...trial.set_aside.map((attempt) => ({ paragraph: `Not counted: ${describeAttempt(attempt)}` })),
  ];
}

function whyFailed(trial: TrialResult, limits: Limits, records: TrialRecords): Block[] {
  const { reason, cli_success, checker_returncode: status } = trial;
  const tests = records.failedTests(trial.label);
  const sentences = [
    reason ?? 'No reason was recorded.',
    limitOf(trial, limits),
    !cli_success && tests.length > 0 && 'The files that it left also fail the tests below.',
    !cli_success &&
      tests.length === 0 &&
      status === 0 &&
      'The tests exited with status 0 on the files that it left, but a trial passes only if it also ends by itself.',
    tests.length === 0 && !!status && "The failing tests' output was not stored.",
  ];
  // Tests with no words of their own all have the end of the run's output.
  const outputs = [...new Set(tests.map(({ output }) => output))].map((output): Block[] => [
    ...tests
      .filter((each) => each.output === output)
      .map(({ test }) => ({ paragraph: ['Failing test: ', { code: test }] })),
    { code: output || '(no output)' },
  ]);
  const more = outputs.slice(OUTPUTS_UNFOLDED).flat();
  return [
    { paragraph: sentences.filter(Boolean).join(' ') },
    ...outputs.slice(0, OUTPUTS_UNFOLDED).flat(),
    ...(more.length > 0 ? [{ details: 'More failing tests', blocks: more }, { markdown: more }] : []),
  ];
}

function limitOf({ limit_reached, timed_out }: TrialResult, limits: Limits): string | undefined {
  const limit = limit_reached ?? (timed_out ? 'time' : undefined);
  const settings = {
    turns: `limits.max_turns is ${limits.max_turns}`,
    time: `limits.timeout_seconds is ${limits.timeout_seconds}`,
    cost: `limits.max_trial_cost_usd is ${limits.max_trial_cost_usd}`,
    output: 'the cap on output is fixed',
  };
  return limit && `A trial that a limit cuts short counts as failed, and ${settings[limit]}.`;
}

function lastMessage(steps: ModelStep[]): Block[] {
  const index = steps.findLastIndex(({ kind, subagent }) => kind === 'message' && !subagent);
  const last = steps[index];
  if (last?.kind !== 'message') return [];
  const note = `This was step ${index + 1} of ${steps.length}. The trial ended without a closing message.`;
  return [{ quote: last.text }, ...(index < steps.length - 1 ? [{ paragraph: note }] : [])];
}

function allSteps({ label }: TrialResult, steps: ModelStep[], room: number): Block[] {
  const lengths = steps.flatMap((step) =>
    step.kind === 'call' ? [step.input.length, step.output.length] : [step.text.length],
  );
  const fits = (most: number) => lengths.reduce((sum, length) => sum + Math.min(length, most), 0) <= room;
  const most = TEXT_LENGTHS.find(fits) ?? SHORTEST_TEXT;
  const note = ['Long texts are cut at […]. They are whole in ', { code: `raw/${label}.stream.jsonl` }, '.'];
  return [
    ...(lengths.some((length) => length >= most - 1) ? [{ paragraph: note }] : []),
    ...steps.flatMap((step, index) => stepBlocks(step, index, most)),
  ];
}

const STEP_NAMES = { message: 'Message', thought: 'Thinking', notice: 'From the client' };

function stepBlocks(step: ModelStep, index: number, most: number): Block[] {
  const name = step.kind === 'call' ? step.tool : STEP_NAMES[step.kind];
  const title = { strong: `${index + 1}. ${name}${step.subagent ? ', in a subagent' : ''}` };
  if (step.kind !== 'call') return [{ paragraph: title }, { quote: abridged(step.text, most) }];
  return [
    { paragraph: step.end === 'done' ? title : [title, ' ', badge(step.end)] },
    { code: abridged(step.input, most) },
    ...(step.output ? [{ code: abridged(step.output, most), language: 'output' }] : []),
  ];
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

const badge = (kind: string): Span => ({ mark: kind, kind });
const spend = (costUsd: number | null) => (costUsd === null ? 'cost not reported' : dollars(costUsd));
