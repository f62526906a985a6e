import { isDeepStrictEqual } from 'node:util';
import { Document, visit } from 'yaml';
import { Effort, EFFORTS } from '../../../../core/experiment/parts/effort.ts';
import { TASKS_FOR_A_STUDY } from '../../../../core/rules/suite.ts';
import { REAL_WORK_LIMITS } from '../../../../core/tasks/making/study-file.ts';
import { plural } from '../../../../core/text.ts';
import { fromHome, type Audit } from '../audit.ts';
import type { Scope } from '../hooks.ts';
import { appliedSetting } from '../projection.ts';
import type { Advice, Means, Step } from './advice.ts';

/** Smaller files are not worth a study. */
const SMALLEST_FILE_TOKENS = 200;

export function effortAdvice(audit: Audit, means: Means): Advice | undefined {
  const usual = settingsUsed(audit).find(({ effort }) => effort !== EFFORTS[0]);
  const lower = usual && EFFORTS[EFFORTS.indexOf(usual.effort) - 1];
  if (!usual || !lower) return undefined;
  const { model, effort, row } = usual;
  const use = `It took ${plural(row.assistant_turns, 'turn')} and wrote ${plural(row.output_tokens, 'token')}.`;
  const cost = {
    kind: 'effort',
    title: `${model} at ${effort} effort`,
    tokens: row.total_tokens,
    usd: means.usdOf?.(row),
    estimated: false,
  } as const;
  const study = means.studies.find((results) =>
    isDeepStrictEqual(
      [appliedSetting(results), appliedSetting(results, results.plan.candidates[0])],
      [
        { model, effort },
        { model, effort: lower },
      ],
    ),
  );
  if (study) {
    const apply = {
      instruction: 'See the change, and agree to it:',
      file: null,
      text: `calibrate apply ${study.plan.experiment}`,
    };
    return {
      ...cost,
      finding: `${use} Study ${study.run_id} has answered this. ${study.verdict.summary}`,
      steps: study.verdict.approved ? [apply] : [],
    };
  }
  return {
    ...cost,
    finding: `${use} A study tells whether ${lower} effort does as well for less.`,
    steps: experimentSteps(
      `${effort}-or-${lower}`,
      {
        model,
        baseline: { name: effort, effort, setup: 'mine' },
        candidates: [{ name: lower, effort: lower }],
      },
      means,
    ),
  };
}

export function instructionAdvice(audit: Audit, means: Means): Advice | undefined {
  const costs = audit.context.files
    .filter(({ estimated_tokens }) => estimated_tokens >= SMALLEST_FILE_TOKENS)
    .map((file) => ({ file, tokens: file.estimated_tokens * turnsUnder(file.scope, audit) }));
  const { file, tokens = 0 } = costs.sort((a, b) => b.tokens - a.tokens)[0] ?? {};
  if (!file) return undefined;
  const { model, effort = 'high' } = usualSetting(audit) ?? {};
  const source = fromHome(audit, file.path);
  const section = file.sections.length > 1 ? file.sections[0] : undefined;
  const cut = section
    ? `its largest section, "${section.heading}" (about ${plural(section.estimated_tokens, 'token')})`
    : 'it';
  return {
    kind: 'instructions',
    title: source,
    tokens,
    estimated: true,
    finding: `About ${plural(file.estimated_tokens, 'token')} go with every turn, mostly as cache reads. A study tells whether repairs go as well without ${cut}.`,
    steps: experimentSteps(
      'lean-instructions',
      {
        model,
        baseline: { name: 'full', effort, claude_md: { source } },
        candidates: [{ name: 'lean', claude_md: section ? { source, drop: [section.heading] } : 'none' }],
      },
      means,
    ),
  };
}

/** The turns that were sent what is configured at this scope, supposing that it has not changed. */
export function turnsUnder(scope: Scope, { totals, by_project, project }: Audit): number {
  if (scope !== 'project' && scope !== 'local') return totals.assistant_turns;
  return by_project
    .filter((row) => `${row.project}/`.startsWith(`${project}/`))
    .reduce((sum, row) => sum + row.assistant_turns, 0);
}

export const usualSetting = (audit: Audit) => settingsUsed(audit).at(0);

/** The models and efforts that an experiment can name, the costliest first. */
function settingsUsed({ by_model_and_effort }: Audit) {
  return by_model_and_effort.flatMap((row) => {
    const effort = Effort.safeParse(row.effort).data;
    return effort && /^claude-[a-z0-9.-]{1,80}$/.test(row.model) ? { model: row.model, effort, row } : [];
  });
}

/** A study if the project has enough tasks of its own for one. Otherwise a ladder, which shows figures and approves nothing. */
export function experimentSteps(name: string, arms: object, { ownTasks, suite }: Means): Step[] {
  const isStudy = ownTasks >= TASKS_FOR_A_STUDY;
  const tasks = ownTasks > 0 ? ['tasks/*'] : suite;
  const ladderLimits = { max_pairs: ownTasks || suite.length, max_cost_usd: 60 };
  const experiment = new Document({
    rule: isStudy ? 'study' : 'compare',
    ...arms,
    tasks,
    limits: { ...REAL_WORK_LIMITS, ...(!isStudy && ladderLimits) },
  });
  visit(experiment, { Map: (_key, node, path) => void (node.flow = path.length > 1) });
  experiment.set('tasks', experiment.createNode(tasks, { flow: true }));
  const file = `experiments/${name}.yaml`;
  const forAStudy = {
    instruction: `That only compares them, on ${ownTasks > 0 ? `your ${plural(ownTasks, 'task')}` : 'the built-in tasks'}. A study that you can apply needs ${TASKS_FOR_A_STUDY} tasks of your own. Make them for free, and the audit prints one:`,
    file: null,
    text: `${ownTasks > 0 ? '' : 'calibrate init\n'}calibrate tasks mine\ncalibrate audit`,
  };
  return [
    { instruction: `Save this as ${file}:`, file, text: experiment.toString({ lineWidth: 0 }) },
    {
      instruction: 'See what it would cost, at no charge, and then run it:',
      file: null,
      text: `calibrate prepare ${name}\ncalibrate run ${name}`,
    },
    ...(isStudy ? [] : [forAStudy]),
  ];
}
