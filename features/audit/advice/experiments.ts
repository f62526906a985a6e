import { isDeepStrictEqual } from 'node:util';
import { Document, visit } from 'yaml';
import { Effort, EFFORTS } from '../../../core/experiment/parts/effort.ts';
import { plural } from '../../../core/text.ts';
import { fromHome, type Audit } from '../audit.ts';
import type { Scope } from '../hooks.ts';
import { appliedSetting } from '../projection.ts';
import type { Advice, Means, Step } from './advice.ts';

/** Smaller files are not worth a study. */
const SMALLEST_FILE_TOKENS = 200;

export function effortAdvice(audit: Audit, { studies, suite }: Means): Advice | undefined {
  const usual = usualSetting(audit);
  const lower = usual && EFFORTS[EFFORTS.indexOf(usual.effort) - 1];
  if (!usual || !lower) return undefined;
  const { model, effort, row } = usual;
  const use = `It took ${plural(row.assistant_turns, 'turn')} and wrote ${plural(row.output_tokens, 'token')}.`;
  const cost = {
    kind: 'effort',
    title: `${model} at ${effort} effort`,
    tokens: row.total_tokens,
    estimated: false,
  } as const;
  const study = studies.find((results) =>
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
    steps: studySteps(`${effort}-or-${lower}`, {
      model,
      baseline: { name: effort, effort, setup: 'mine' },
      candidates: [{ name: lower, effort: lower }],
      tasks: suite,
    }),
  };
}

export function instructionAdvice(audit: Audit, { suite }: Means): Advice | undefined {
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
    steps: studySteps('lean-instructions', {
      model,
      baseline: { name: 'full', effort, claude_md: { source } },
      candidates: [{ name: 'lean', claude_md: section ? { source, drop: [section.heading] } : 'none' }],
      tasks: suite,
    }),
  };
}

/** The turns that were sent what is configured at this scope, supposing that it has not changed. */
export function turnsUnder(scope: Scope, { totals, by_project, project }: Audit): number {
  if (scope !== 'project' && scope !== 'local') return totals.assistant_turns;
  return by_project
    .filter((row) => `${row.project}/`.startsWith(`${project}/`))
    .reduce((sum, row) => sum + row.assistant_turns, 0);
}

/** The costliest model and effort that an experiment can name. */
export function usualSetting({ by_model_and_effort }: Audit) {
  const [usual] = by_model_and_effort.flatMap((row) => {
    const effort = Effort.safeParse(row.effort).data;
    return effort && /^claude-[a-z0-9.-]{1,80}$/.test(row.model) ? { model: row.model, effort, row } : [];
  });
  return usual;
}

export function studySteps(name: string, { tasks, ...arms }: Record<string, unknown>): Step[] {
  const experiment = new Document({ format: 1, rule: 'study', ...arms });
  visit(experiment, { Map: (_key, node, path) => void (node.flow = path.length > 1) });
  experiment.set('tasks', experiment.createNode(tasks, { flow: true }));
  const file = `experiments/${name}.yaml`;
  return [
    { instruction: `Save this as ${file}:`, file, text: experiment.toString({ lineWidth: 0 }) },
    {
      instruction: 'See what the study would cost, at no charge, and then run it:',
      file: null,
      text: `calibrate prepare ${name}\ncalibrate run ${name}`,
    },
  ];
}
