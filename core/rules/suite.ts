import { InputError } from '../errors.ts';
import type { Plan, PlannedTask } from '../experiment/plan.ts';
import type { TrialResult } from '../run/trial.ts';
import { plural } from '../text.ts';

export type TaskOutcome = Pick<TrialResult, 'arm' | 'task' | 'passed'>;

/** On fewer, a clearly worse candidate is approved too often. docs/method.md has the figures. */
export const TASKS_FOR_A_STUDY = 20;

/** Throws unless a study's verdict on these tasks can speak for the user's other work. */
export function requireEnoughTasks(
  { experiment, tasks, tasks_left_out = [] }: Pick<Plan, 'experiment' | 'tasks' | 'tasks_left_out'>,
  fewest = TASKS_FOR_A_STUDY,
): void {
  const count = new Set(tasks.map(({ hash }) => hash)).size;
  if (count >= fewest) return;
  const leftOut =
    tasks_left_out.length > 0 ? `, and ${tasks_left_out.length} more whose fix your set-up quotes` : '';
  throw new InputError({
    problem: `A study needs ${plural(fewest, 'task')}, and ${experiment} has ${count}${leftOut}. On so few, a worse setting is often approved.`,
    remedy: `Make more with \`calibrate tasks mine\` or \`calibrate tasks mutate\`, and run it then. If these tasks are the whole of your work, write "min_tasks: ${Math.max(1, count)}" in the experiment.`,
  });
}

const FEWEST_TASKS = 10;
/** Fewer passes in a row than this say little about a suite. */
const FEWEST_TRIALS = 10;

/** Why an answer on these tasks may say little. `outcomes` are the run's own, or before it the user's earlier ones. */
export function suiteWarnings(
  plan: Pick<Plan, 'rule' | 'tasks' | 'rehearsal'>,
  outcomes: TaskOutcome[],
): string[] {
  // The other rules do not speak for a suite.
  if (plan.rule !== 'study' && plan.rule !== 'compare') return [];
  const tasks = plan.tasks.filter(({ graded }) => graded);
  const open = tasks.filter((task) => task.catches_cheats === false);
  const some = ({ length }: PlannedTask[]) => `${length} of ${plural(tasks.length, 'task')}`;
  return [
    tasks.length < FEWEST_TASKS &&
      `The suite has only ${plural(tasks.length, 'task')}. With fewer than ${FEWEST_TASKS}, an answer says little about your other work; \`calibrate tasks mine\` makes more.`,
    open.length > 0 &&
      `${some(open)} cannot catch a cheat (${named(open)}). No test is hidden, so special-casing the visible ones passes. Add hidden tests, or delete them and run \`calibrate tasks mine\`.`,
    !plan.rehearsal &&
      isAlwaysPassed(tasks, outcomes) &&
      `Every arm has passed these tasks every time (${plural(outcomes.length, 'trial')}), so they may be too easy to tell settings apart. The answer holds only for work as easy; \`calibrate tasks mine\` makes tasks from real commits.`,
  ].filter((warning) => warning !== false);
}

function isAlwaysPassed(tasks: PlannedTask[], outcomes: TaskOutcome[]): boolean {
  const distinct = (key: 'arm' | 'task') => new Set(outcomes.map((outcome) => outcome[key])).size;
  return (
    outcomes.length >= FEWEST_TRIALS &&
    distinct('arm') > 1 &&
    distinct('task') >= Math.min(FEWEST_TASKS, tasks.length / 2) &&
    outcomes.every(({ passed }) => passed)
  );
}

/** A task goes by its commit's subject wherever it is shown. */
export function subjectOf(tasks: PlannedTask[], name: string): string {
  return tasks.find((task) => task.name === name)?.subject ?? name;
}

/** The first few, by subject. */
export function named(tasks: PlannedTask[], most = 3): string {
  const subjects = tasks.slice(0, most).map(({ name, subject }) => (subject ? `"${subject}"` : name));
  return subjects.join(', ') + (tasks.length > most ? ` and ${tasks.length - most} more` : '');
}

/** A change that was asked for in words, as opposed to a repair of failing tests. */
export function isRealWork({ prompt_kind }: PlannedTask): boolean {
  return prompt_kind === 'session' || prompt_kind === 'commit-message' || prompt_kind === 'model-written';
}

export function describeSuite(tasks: PlannedTask[]): string {
  const changes = tasks.filter(isRealWork).length;
  const written = tasks.filter(({ prompt_kind }) => prompt_kind === 'written').length;
  return counted([
    [changes, plural(changes, 'change from your history', 'changes from your history')],
    [written, plural(written, 'written task')],
    [tasks.length - changes - written, plural(tasks.length - changes - written, 'repair task')],
  ]).join(' and ');
}

/** Which tests a trial had to pass. */
export function describeGrading(tasks: PlannedTask[]): string[] {
  const graded = (kind: PlannedTask['other_tests'], tests: string): [number, string] => {
    const { length } = tasks.filter(({ other_tests = 'none' }) => other_tests === kind);
    return [length, `On ${plural(length, 'task')}, a trial had to pass ${tests}.`];
  };
  const inRust = tasks.filter(
    ({ other_tests = 'none', breaks }) =>
      other_tests !== 'none' && breaks.some(({ file }) => file.endsWith('.rs')),
  );
  return counted([
    graded('all', "the task's own tests and all other tests of the project"),
    graded('related', "the task's own tests and only those other tests that are related to the change"),
    graded('none', "only the task's own tests"),
    [inRust.length, 'Rust doctests are not among these, since the cargo runner does not run them.'],
  ]);
}

function counted(entries: [count: number, text: string][]): string[] {
  return entries.filter(([count]) => count > 0).map(([, text]) => text);
}
