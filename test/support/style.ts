import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Results } from '../../core/evidence/results.ts';
import type { Arm } from '../../core/experiment/arm.ts';
import { defaultLimits } from '../../core/experiment/limits.ts';
import type { Plan } from '../../core/experiment/plan.ts';
import { measureKey, type Counts } from '../../core/rules/style/counters.ts';
import { WORKSPACE } from '../../core/rules/style/procedure.ts';
import { style } from '../../core/rules/style/rule.ts';
import { pairsOf, type Pair } from '../../core/rules/style/schedule.ts';
import { PROMPTS_FILE, type StylePlan } from '../../core/rules/style/terms.ts';
import type { TrialResult, TrialSpec } from '../../core/run/trial.ts';
import { FIXTURES_DIR } from '../../host/system/paths.ts';
import { play } from './studies.ts';

export const styleArm = (name: string, text?: string): Arm => ({
  name,
  model: 'claude-fable-5-1',
  effort: 'high',
  claude_md: text === undefined ? null : { source: 'CLAUDE.md', drop: [], text },
  settings: null,
});

export const plannedTask = (name: string) => ({ name, hash: name, graded: name !== WORKSPACE, breaks: [] });
export const numbered = (count: number) => Array.from({ length: count }, (_, n) => `Prompt ${n + 1}`);

/** A registered plan that compares `mine` with `none`. */
export function stylePlan(options: object = {}, changes: Partial<Plan> = {}): StylePlan {
  const draft: Omit<Plan, 'terms'> = {
    format: 1,
    run_id: 'run',
    experiment: 'style',
    experiment_hash: 'hash',
    rule: 'style',
    rehearsal: false,
    client_version: '2.1.358',
    registered_at: '2026-12-01T00:00:00Z',
    seed: 'seed',
    baseline: styleArm('none'),
    candidates: [styleArm('mine', 'Use tabs.')],
    tasks: [plannedTask(WORKSPACE)],
    limits: defaultLimits('style'),
    ...changes,
  };
  const files = { [PROMPTS_FILE]: readFileSync(join(FIXTURES_DIR, PROMPTS_FILE), 'utf8') };
  const registration = {
    draft,
    options: style.options.parse(options),
    files,
    earlier: null,
    pastRuns: () => [],
  };
  return { ...draft, terms: style.register(registration) };
}

export const USUAL: Counts = {
  words: 100,
  sentence_length: 15,
  hedges: 0,
  preamble_words: 0,
  closing_offers: 0,
  headers: 0,
  list_items: 0,
  bold: 0,
  tool_calls: 1,
  files_read: 1,
  edits: 0,
};

/** How a reply differs from the usual one, or what went wrong with it. */
export type Answer = (at: Pair & { mine: boolean; turn: number }) => Counts | 'failed' | 'silent';

function answerTrial(plan: StylePlan, spec: TrialSpec, pair: Pair, answer: Answer): TrialResult {
  const mine = spec.arm !== plan.baseline.name;
  const replies = (spec.messages ?? ['']).map((_, n) => answer({ ...pair, mine, turn: n + 1 }));
  const passed = !replies.includes('failed');
  // A failed trial still has counts, from whatever it wrote before it failed.
  const measures = replies.flatMap((reply, n) =>
    Object.entries(
      reply === 'silent' ? {} : { ...USUAL, ...(reply === 'failed' ? { words: 1 } : reply) },
    ).map(([name, count]) => [measureKey(name, n + 1), count]),
  );
  return {
    number: spec.number,
    label: spec.label,
    pair: spec.pair,
    arm: spec.arm,
    task: spec.task,
    turns: 1,
    model_calls: 1,
    total_tokens: 1000,
    cost_estimate_usd: 0.01,
    wall_clock_minutes: 0.1,
    session_id: spec.label,
    models_used: [plan.baseline.model],
    client_version: plan.client_version,
    passed,
    reason: passed ? null : 'It reached the turn cap.',
    tests_unchanged: true,
    checker_returncode: null,
    ...(spec.messages && { message_count: spec.messages.length }),
    cli_success: passed,
    timed_out: false,
    workspace_hash: 'tree',
    set_aside: [],
    measures: Object.fromEntries(measures),
  };
}

/** Takes the rule from its first step to its verdict. */
export function playStyle(plan: StylePlan, answer: Answer) {
  const pairs = pairsOf(plan);
  const { verdict, trials } = play(style, plan, (spec) =>
    answerTrial(plan, spec, pairs[spec.pair - 1]!, answer),
  );
  // The style rule reads no other key of the results.
  const results = { run_id: plan.run_id, rehearsal: plan.rehearsal, plan, trials, verdict };
  return results as Results<StylePlan['terms']>;
}
