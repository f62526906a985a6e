import { heldForTrialUsd } from '../experiment/limits.ts';
import { hookCommands } from '../experiment/parts/settings.ts';
import { armsOf, describeClients, namesClients, type Plan } from '../experiment/plan.ts';
import { METERED_NOTICE } from '../report/money.ts';
import { CanaryTerms } from '../rules/canary/procedure.ts';
import { procedureOf } from '../rules/procedures.ts';
import type { PastRun } from '../rules/rule.ts';
import { StudyTerms } from '../rules/study/terms.ts';
import { percent } from '../rules/study/wording.ts';
import { styleOutlook } from '../rules/style/register.ts';
import { Terms as StyleTerms } from '../rules/style/terms.ts';
import { isRealWork, suiteWarnings } from '../rules/suite.ts';
import { localPortsNotices } from '../tasks/local-ports.ts';
import { dollars, duration, plural, shareOfWeek } from '../text.ts';
import { earlierTrials, PUBLISHED } from './earlier-trials.ts';
import { ladderProspects } from './ladder.ts';
import type { Expectations, Prospects } from './prospects.ts';
import { mostStudyTrials, studyProspects } from './study.ts';

/** What the machine knows beside the user's earlier runs. */
export interface Circumstances {
  /** Paid trials at a time. */
  jobs?: number | undefined;
  /** For each weekly window that binds a model, the share of it, from 0 to 1, that a dollar of the client's estimate uses. */
  weeklyRates?: (model: string) => Record<string, number>;
  /** How many baseline trials are kept from earlier runs, by task name. */
  kept?: Expectations['kept'] | undefined;
}

/** What a run is likely to take. Cost and time are null for a user who has no earlier trial. */
export interface Forecast {
  /** Those that are paid for, which leaves out the kept ones. */
  expected_trials: number;
  kept_trials: number;
  max_trials: number;
  /** More than the trials where some are conversations. Cost and time go by the message. */
  expected_messages: number;
  expected_cost_usd: number | null;
  /** Without an earlier trial: the range that other people's runs of real work would give. */
  published_cost_usd: { low: number; high: number } | null;
  /** By the clock, with this many jobs. */
  expected_minutes: number | null;
  expected_hours: number | null;
  jobs: number;
  expected_weekly_share: number | null;
  /** These four are a study's. Without an earlier trial the chances take the lowest published cost. */
  chance_of_answer: number | null;
  chance_of_switch: number | null;
  assumed_saving: number | null;
  tasks_to_repay: number | null;
  earlier_trials: number;
  notes: string[];
  warnings: string[];
}

const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);

export function forecastRun(plan: Plan, pastRuns: PastRun[], circumstances: Circumstances = {}): Forecast {
  const { kept = {} } = circumstances;
  const rates = new Map(
    armsOf(plan).map(({ name, model }) => [
      name,
      (!plan.metered && circumstances.weeklyRates?.(model)) || {},
    ]),
  );
  const { limits, baseline, candidates } = plan;

  const arms = armsOf(plan).map(({ name }) => name);
  const earlier = earlierTrials(plan, pastRuns);
  const isKnown = earlier.count > 0;
  const published = (usd: number) => (arm: string) =>
    Math.min(usd, limits.max_trial_cost_usd) * (arm === baseline.name ? 1 : 1 - PUBLISHED.saving);
  const usd = isKnown ? earlier.usd : published(PUBLISHED.lowUsd);

  const maxTrials = mostTrials(plan);
  const prospects = prospectsOf(plan, { ...earlier, usd, kept });
  // A canary's baseline runs only after a failure.
  const trials = prospects ? sum(prospects.paid) : maxTrials / (plan.rule === 'canary' ? 2 : 1);
  const { messages = trials, warnings = [] } =
    plan.rule === 'style' ? styleOutlook({ ...plan, terms: StyleTerms.parse(plan.terms) }) : {};
  const total = (each: (arm: string) => number) =>
    sum(arms.map((arm, index) => (prospects?.paid[index] ?? messages / arms.length) * each(arm)));
  const cost = isKnown ? total(usd) : null;
  // The window that fills fastest is the one that the user will meet.
  const shares = [...new Set([...rates.values()].flatMap(Object.keys))].map((window) =>
    total((arm) => usd(arm) * (rates.get(arm)?.[window] ?? 0)),
  );
  const jobsAsked = ['quick', 'canary'].includes(plan.rule) ? 1 : (circumstances.jobs ?? 1);
  const pairUsd = heldForTrialUsd(plan) * (plan.rule === 'compare' ? arms.length : 2);
  const jobs = Math.max(1, Math.min(jobsAsked, Math.floor(limits.max_cost_usd / pairUsd)));
  const minutes = isKnown ? total(earlier.minutes) / jobs : null;

  const answer = prospects?.answer;
  const saving = answer ? earlier.saving(candidates[0].name) : null;
  const savedUsd = (saving ?? 0) * usd(baseline.name);
  // A ladder fits itself to its cap.
  const mostUsd = answer ? Infinity : limits.max_cost_usd;
  const isOverCap = !prospects && cost !== null && cost > limits.max_cost_usd;
  // The published costs are those of real work, and may be far above a small repair's.
  const leastChance = isKnown || plan.tasks.some(isRealWork) ? 0.5 : 0.25;
  const hooks = armsOf(plan).flatMap(({ name, settings }) =>
    hookCommands(settings).map((command) => `Arm ${name} brings a hook, which runs unsandboxed: ${command}`),
  );
  return {
    expected_trials: trials,
    kept_trials: prospects?.kept ?? 0,
    max_trials: maxTrials,
    expected_messages: messages,
    expected_cost_usd: cost,
    published_cost_usd:
      prospects && !isKnown
        ? { low: total(usd), high: Math.min(mostUsd, total(published(PUBLISHED.highUsd))) }
        : null,
    expected_minutes: minutes,
    expected_hours: minutes === null ? null : minutes / 60,
    jobs,
    expected_weekly_share: isKnown && shares.length > 0 ? Math.max(...shares) : null,
    chance_of_answer: answer?.chance ?? null,
    chance_of_switch: answer?.chanceOfSwitch ?? null,
    assumed_saving: saving,
    tasks_to_repay: savedUsd > 0 ? Math.ceil(total(usd) / savedUsd) : null,
    earlier_trials: earlier.count,
    notes: [
      ...(jobs < jobsAsked ? [fewerJobs(plan, jobs, jobsAsked)] : []),
      ...(namesClients(plan) ? [`The client is ${describeClients(plan)}.`] : []),
      ...(answer && jobs > 1 ? [RESTARTS] : []),
    ],
    warnings: [
      ...suiteWarnings(plan, earlier.outcomes),
      ...warnings,
      ...(prospects?.warnings ?? []),
      ...(answer && answer.chance < leastChance ? [outOfReach(plan, answer.fittingCapUsd)] : []),
      ...(isOverCap ? [`${OVER_CAP} Raise limits.max_cost_usd to let it finish.`] : []),
      ...hooks,
      ...new Set(
        armsOf(plan).flatMap(({ model, prices }) =>
          prices === null
            ? `The price of ${model} is not known, so no cap in dollars holds. Only the limits on turns, time and pairs do.`
            : [],
        ),
      ),
      ...localPortsNotices(plan.tasks),
    ],
  };
}

/** The most trials that a run can pay for, apart from attempts that are set aside. */
export function mostTrials(whole: Plan): number {
  if (whole.rule === 'study') return mostStudyTrials({ ...whole, terms: StudyTerms.parse(whole.terms) });
  if (whole.rule === 'canary') return 2 * CanaryTerms.parse(whole.terms).tasks_per_check;
  const { procedure, plan } = procedureOf(whole);
  return sum([...procedure.pairsDue(plan, procedure.start(plan))].map(({ arms }) => arms.length));
}

function prospectsOf(plan: Plan, expectations: Expectations): Prospects | undefined {
  if (plan.rule === 'study')
    return studyProspects({ ...plan, terms: StudyTerms.parse(plan.terms) }, expectations);
  return plan.rule === 'compare' ? ladderProspects(plan, expectations) : undefined;
}

function fewerJobs({ limits }: Plan, jobs: number, asked: number): string {
  return `Each pair under way holds the caps of all its trials, so ${jobs} and not ${asked} will run at a time. For more, raise limits.max_cost_usd or lower limits.max_trial_cost_usd from ${limits.max_trial_cost_usd}.`;
}

const RESTARTS =
  'With several jobs, a pause restarts every trial under way. A switch allows few restarts, so each pause may add pairs.';
const OVER_CAP = 'The run is likely to reach its cap before a verdict.';

function outOfReach({ limits }: Plan, fittingCapUsd: number): string {
  const raise = fittingCapUsd > limits.max_cost_usd ? `max_cost_usd to about ${fittingCapUsd}` : 'max_pairs';
  return `${OVER_CAP} Raise limits.${raise}, or compare your options within this budget with a ladder (\`rule: compare\`): \`calibrate init\` writes one, for \`calibrate run ladder\`.`;
}

export function forecastLines(plan: Plan, forecast: Forecast): string[] {
  const { experiment, limits } = plan;
  const { expected_trials, expected_messages, max_trials, kept_trials } = forecast;
  const trials =
    expected_trials === max_trials
      ? plural(max_trials, 'trial')
      : `about ${plural(expected_trials, 'trial')}, at most ${max_trials}`;
  const messages = expected_messages > expected_trials ? `, with ${expected_messages} messages in all` : '';
  const kept =
    kept_trials > 0
      ? ` It also uses about ${plural(kept_trials, 'trial')} of ${plan.baseline.name} from earlier runs, for free.`
      : '';
  return [
    `${experiment} takes ${trials}${messages}.${kept}`,
    costLine(plan, forecast),
    `Caps on the client's cost estimate: ${dollars(limits.max_trial_cost_usd)} a trial, ${dollars(Math.min(limits.max_cost_usd, max_trials * limits.max_trial_cost_usd))} in all.`,
    ...(plan.metered
      ? [`${METERED_NOTICE} A trial is stopped before its next reply would pass the run's cap.`]
      : []),
    ...worthLines(plan, forecast),
    ...forecast.notes,
  ];
}

/** The price of runs that follow each other, as one. It errs high, since a later run reuses trials of the earlier. */
export function wholePriceLines(runs: { plan: Plan; forecast: Forecast }[]): string[] {
  const last = runs.at(-1);
  if (!last) return [];
  const total = (figure: (forecast: Forecast) => number | null | undefined) => {
    const figures = runs.flatMap(({ forecast }) => figure(forecast) ?? []);
    return figures.length === runs.length ? sum(figures) : null;
  };
  const [low, high] = [
    total((each) => each.published_cost_usd?.low),
    total((each) => each.published_cost_usd?.high),
  ];
  const whole = {
    ...last.forecast,
    expected_cost_usd: total((each) => each.expected_cost_usd),
    expected_minutes: total((each) => each.expected_minutes),
    expected_weekly_share: total((each) => each.expected_weekly_share),
    published_cost_usd: low === null || high === null ? null : { low, high },
  };
  const capUsd = sum(runs.map(({ plan }) => plan.limits.max_cost_usd));
  return [
    `In all it takes about ${plural(total((each) => each.expected_trials) ?? 0, 'trial')}, at most ${total((each) => each.max_trials)}, and stops at ${dollars(capUsd)} of the client's cost estimate.`,
    costLine(last.plan, whole),
    ...worthLines(last.plan, last.forecast),
    ...new Set(runs.flatMap(({ forecast }) => forecast.warnings.map((warning) => `Warning: ${warning}`))),
  ];
}

function costLine({ metered }: Plan, forecast: Forecast): string {
  const { expected_cost_usd: cost, expected_minutes: minutes, published_cost_usd: range } = forecast;
  if (cost === null || minutes === null) {
    return range
      ? `Its cost and time are unknown, since you have no earlier trial of such work. In published runs of other people's real work a trial costs $${PUBLISHED.lowUsd} to $${PUBLISHED.highUsd}, which would make ${dollars(range.low)} to ${dollars(range.high)} here.`
      : `Its cost and time are unknown, since you have no earlier trial.${metered ? '' : ' One `calibrate run` gives a first estimate.'}`;
  }
  const { earlier_trials, jobs, expected_weekly_share: share } = forecast;
  const price =
    share === null
      ? `about ${dollars(cost)}`
      : `${shareOfWeek(share)} of your weekly allowance (${dollars(cost)} at list prices)`;
  return `Going by ${plural(earlier_trials, 'earlier trial')} of yours, that is ${price} and ${duration(60 * minutes)}${jobs > 1 ? ` with ${jobs} jobs` : ''}${metered ? '' : ', plus any wait for a plan limit'}.`;
}

function worthLines({ baseline, candidates: [candidate] }: Plan, forecast: Forecast): string[] {
  const { chance_of_answer: chance, assumed_saving: saving, tasks_to_repay: tasks } = forecast;
  if (chance === null || saving === null) return [];
  const odds = (share: number) =>
    share < 0.05 ? 'under 5%' : share > 0.95 ? 'over 95%' : `about ${5 * Math.round(20 * share)}%`;
  return [
    `If ${candidate.name} is as good as ${baseline.name}${forecast.published_cost_usd ? ', and at the lowest of those costs' : ''}, the chance of an answer within the caps is ${odds(chance)}, and of a switch ${odds(forecast.chance_of_switch ?? 0)}.`,
    tasks === null
      ? `So far ${candidate.name} has cost no less than ${baseline.name}, so nothing may repay this study.`
      : `If ${candidate.name} saves ${saving < 0.01 ? 'under 1%' : percent(saving)}, switching repays this study after about ${plural(tasks, 'such task')}.`,
  ];
}
