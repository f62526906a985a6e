// The largest costs of an audit, each with what to do about it.
import { isDeepStrictEqual } from 'node:util';
import { Document, visit } from 'yaml';
import { countParts, nameParts } from '../../core/claude/setup/parts.ts';
import { withoutOf } from '../../core/claude/setup/without.ts';
import { isStopEvent } from '../../core/claude/transcripts/record.ts';
import type { Results } from '../../core/evidence/results.ts';
import { Effort, EFFORTS } from '../../core/experiment/parts/effort.ts';
import { REAL_WORK_LIMITS } from '../../core/tasks/making/study-file.ts';
import { plural, shellQuote } from '../../core/text.ts';
import { wasMasked } from '../../host/system/keys.ts';
import { fromHome, type Audit } from './audit.ts';
import type { Scope } from './configuration.ts';
import type { CostedPart } from './context.ts';
import { isStopGate, type Hook } from './hooks.ts';
import { appliedSetting } from './projection.ts';
import { sumEstimates } from './skills.ts';
import { isSaving, isWorthTrimming, KEPT_CHARACTERS } from './trim-skills.ts';

/** What advice draws on besides the audit. */
export interface AdviceInputs {
  /** The project's standing study verdicts. */
  studies: Results[];
  /** The names of the built-in tasks. */
  suite: string[];
  /** How a hook starts this program. */
  launcher: string;
  /** How many tasks the project has of its own. */
  ownTasks: number;
  /** What trimming the long skills took off the client's request. */
  trimSaving?: number | undefined;
  /** What turning off the least used parts took off it, and the setting that it then used. */
  dropping?: { parts: CostedPart[]; saving: number; model: string; effort: string | undefined } | undefined;
}

/** One cost, and what to do about it. */
export interface Advice {
  kind: 'effort' | 'stop_hooks' | 'instructions' | 'skills' | 'unused_parts' | 'model_hooks';
  title: string;
  /** The period's tokens that it bears on; null where transcripts do not record them. */
  tokens: number | null;
  estimated: boolean;
  finding: string;
  /** What the change took off the client's first request, where it could be tried. */
  tokens_saved_per_turn?: number;
  steps: Step[];
}

export interface Step {
  /** A sentence that leads to `text`. */
  instruction: string;
  /** Where `text` goes. Without a file, it is a command. */
  file: string | null;
  text: string;
}

/** The largest cost of each kind, largest first. They overlap: an extra turn also reads CLAUDE.md. */
export function advise(audit: Audit, inputs: AdviceInputs): Advice[] {
  return [
    effortAdvice(audit, inputs),
    stopHookAdvice(audit, inputs),
    instructionAdvice(audit, inputs),
    skillAdvice(audit, inputs),
    unusedPartsAdvice(audit, inputs),
    modelHookAdvice(audit),
  ]
    .filter((advice) => advice !== undefined)
    .sort((a, b) => (b.tokens ?? -1) - (a.tokens ?? -1));
}

function skillAdvice(audit: Audit, { trimSaving = 0 }: AdviceInputs): Advice | undefined {
  const long = audit.context.skills.filter(isWorthTrimming);
  if (!isSaving(trimSaving)) return undefined;
  return {
    kind: 'skills',
    title: plural(long.length, 'long skill description'),
    tokens: long.reduce((sum, skill) => sum + skill.estimated_tokens * turnsUnder(skill.scope, audit), 0),
    estimated: true,
    finding: `About ${plural(sumEstimates(long), 'token')} go with every turn, whether or not a skill is used. A skill's body costs nothing until then. With the patch, Claude Code sent ${plural(trimSaving, 'token')} fewer.`,
    tokens_saved_per_turn: trimSaving,
    steps: [
      {
        instruction: `Print a patch that keeps up to ${KEPT_CHARACTERS} characters of each and moves the rest into the body:`,
        file: null,
        text: 'calibrate audit --trim-skills',
      },
    ],
  };
}

const TASKS_FOR_A_STUDY = 20;

/** Smaller files are not worth a study. */
const SMALLEST_FILE_TOKENS = 200;

function effortAdvice(audit: Audit, inputs: AdviceInputs): Advice | undefined {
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
  const study = inputs.studies.find((results) =>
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
      inputs,
    ),
  };
}

function instructionAdvice(audit: Audit, inputs: AdviceInputs): Advice | undefined {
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
      inputs,
    ),
  };
}

/** The turns that were sent what is configured at this scope, supposing that it has not changed. */
function turnsUnder(scope: Scope, { totals, by_project, project }: Audit): number {
  if (scope !== 'project' && scope !== 'local') return totals.assistant_turns;
  return by_project
    .filter((row) => `${row.project}/`.startsWith(`${project}/`))
    .reduce((sum, row) => sum + row.assistant_turns, 0);
}

/** The costliest model and effort that an experiment can name. */
function usualSetting({ by_model_and_effort }: Audit) {
  const [usual] = by_model_and_effort.flatMap((row) => {
    const effort = Effort.safeParse(row.effort).data;
    return effort && /^claude-[a-z0-9.-]{1,80}$/.test(row.model) ? { model: row.model, effort, row } : [];
  });
  return usual;
}

/** A study if the project has enough tasks of its own for one. Otherwise a ladder, which shows figures and approves nothing. */
export function experimentSteps(name: string, arms: object, { ownTasks, suite }: AdviceInputs): Step[] {
  const isStudy = ownTasks >= TASKS_FOR_A_STUDY;
  const tasks = ownTasks > 0 ? ['tasks/*'] : suite;
  const ladderLimits = { max_pairs: ownTasks || suite.length, max_cost_usd: 60 };
  const experiment = new Document({
    format: 2,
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

const SESSIONS_FOR_ONE_CALL = 100;

/** The parts that cost something on every turn and are hardly ever called. */
export function leastUsed({ context, totals, hook_census }: Audit): CostedPart[] {
  // A plugin's hooks work without being called, and would go with it.
  const hasHooks = ({ kind, plugin }: CostedPart) =>
    kind === 'plugin' && hook_census.some((hook) => hook.plugin === plugin);
  const parts = context.parts.filter(
    (part) =>
      (part.estimated_tokens ?? 0) > 0 &&
      part.uses * SESSIONS_FOR_ONE_CALL <= totals.sessions &&
      !hasHooks(part),
  );
  const plugins = parts.filter(({ kind }) => kind === 'plugin').map(({ plugin }) => plugin);
  return parts.filter(({ kind, plugin }) => kind === 'plugin' || !plugins.includes(plugin));
}

function unusedPartsAdvice(audit: Audit, inputs: AdviceInputs): Advice | undefined {
  const { dropping } = inputs;
  if (!dropping || !isSaving(dropping.saving)) return undefined;
  const { parts, saving } = dropping;
  const { sessions, assistant_turns } = audit.totals;
  const { model, effort = 'none' } = usualSetting(audit) ?? dropping;
  const calls = parts.reduce((sum, { uses }) => sum + uses, 0);
  return {
    kind: 'unused_parts',
    title: `Seldom called: ${countParts(parts)}`,
    tokens: saving * assistant_turns,
    estimated: true,
    finding: [
      `With ${nameParts(parts)} turned off, Claude Code sent ${plural(saving, 'token')} fewer, which would hold for every turn.`,
      sessions > 0
        ? `Your ${plural(sessions, 'session')} made ${plural(calls, 'call')} of them.`
        : 'There is no transcript to say how much you use them.',
      'A study tells whether your tasks go as well without them. It cannot speak for other work, so take off the list whatever you rely on.',
    ].join(' '),
    tokens_saved_per_turn: saving,
    steps: experimentSteps(
      'lean-setup',
      {
        model,
        baseline: { name: 'mine', effort, setup: 'mine' },
        candidates: [{ name: 'lean', without: withoutOf(parts) }],
      },
      inputs,
    ),
  };
}

/** What the client allows a command hook that sets no time limit. */
const CLIENT_TIMEOUT_SECONDS = 600;
/** A lone `&`. The gate would end what such a hook leaves running. */
const IN_BACKGROUND = /(?<![&<>|])&(?![&>])/;

function stopHookAdvice({ totals, hook_census }: Audit, { launcher }: AdviceInputs): Advice | undefined {
  const blocking = hook_census.filter(({ event, async }) => isStopEvent(event) && !async);
  const loose = blocking.filter(({ action }) => !isStopGate(action));
  const movable = loose.filter(
    ({ type, scope, action }) =>
      type === 'command' &&
      scope !== 'plugin' &&
      scope !== 'managed' &&
      !IN_BACKGROUND.test(action) &&
      !wasMasked(action),
  );
  if (movable.length === 0 && totals.stop_blocks === 0) return undefined;

  const chainOf = ({ file, event, matcher }: Hook) => `${file} ${event} ${event === 'Stop' ? '' : matcher}`;
  const chains = [...new Set(movable.map(chainOf))].map((chain) =>
    movable.filter((hook) => chainOf(hook) === chain),
  );
  const finding = [
    `${plural(totals.blocked_stops, 'stop was', 'stops were')} blocked, which led to ${plural(totals.extra_turns, 'extra turn')}.`,
    movable.length > 0 && 'A stop gate runs the same hooks under one budget for each message of yours.',
    loose.length > movable.length &&
      `It leaves out managed and plugin hooks, those that start background work or hold a key, and those that are not commands (${loose.length - movable.length} here). If one of those blocks too often, disable or rewrite it.`,
    loose.length === 0 &&
      (blocking.length > 0
        ? 'The Stop hooks here are already behind a stop gate; a smaller --budget would cut this further.'
        : 'No Stop hook is set for this project now. Audit the project that has them, with -C, to get a stop-gate entry.'),
  ];
  return {
    kind: 'stop_hooks',
    title: 'Stop hooks',
    tokens: totals.extra_turn_tokens,
    estimated: false,
    finding: finding.filter(Boolean).join(' '),
    steps: chains.flatMap(([first, ...rest]) => (first ? gateStep(first, [first, ...rest], launcher) : [])),
  };
}

function gateStep({ file, event, matcher }: Hook, chain: Hook[], launcher: string): Step {
  const timeout = Math.max(...chain.map(({ timeout_seconds }) => timeout_seconds ?? CLIENT_TIMEOUT_SECONDS));
  const gates = [...new Set(chain.map(({ action }) => `--gate ${shellQuote(action)}`))];
  const command = `${launcher} stop-gate --budget 3 --timeout ${timeout} ${gates.join(' ')}`;
  // The client must wait a little longer than the gates may take.
  const hooks = [{ type: 'command', command, timeout: timeout + 10 }];
  const group = event === 'Stop' || matcher === '*' ? { hooks } : { matcher, hooks };
  return {
    instruction: `In ${file}, put this in place of the ${plural(chain.length, `${event} hook`)} that it names, and keep any others:`,
    file,
    text: JSON.stringify({ hooks: { [event]: [group] } }, null, 2),
  };
}

function modelHookAdvice({ hook_census }: Audit): Advice | undefined {
  const hooks = hook_census.filter(({ calls_model }) => calls_model);
  if (hooks.length === 0) return undefined;
  const events = [...new Set(hooks.map(({ event }) => event))].join(', ');
  return {
    kind: 'model_hooks',
    title: `${plural(hooks.length, 'hook that calls', 'hooks that call')} a model`,
    tokens: null,
    estimated: false,
    finding: `Each spends a model call whenever it fires (${events}), and transcripts do not record those tokens. Where a script can make the same check, use a command hook.`,
    steps: [],
  };
}
