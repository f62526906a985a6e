import * as z from 'zod';
import { InputError } from '../errors.ts';
import type { Arm } from '../experiment/arm.ts';
import { refuseNewerFormat } from '../input/format.ts';
import { isMapping } from '../input/tidy.ts';
import { RECORDED_VALUES } from '../rules/quick/judge.ts';
import { keepDecision } from '../run/verdict.ts';
import { controlNames, measureControls } from './controls.ts';
import { judge, withoutEvidence } from './judge.ts';
import { Results } from './results.ts';
import {
  Attested,
  describeIssue,
  SCRIPT_ARMS,
  scriptObjections,
  scriptRouteObjections,
} from './script-results.ts';

export interface Decision {
  decision: string;
  reasons: string[];
}

const Rehearsal = z.union([
  z.object({ rehearsal: z.literal(true) }),
  z.object({ plan: z.object({ rehearsal: z.literal(true) }) }),
]);
const NamesBaseline = z.object({ plan: z.object({ baseline: z.object({ name: z.string().min(1) }) }) });
const OWN_KEYS = ['format', 'plan', 'trials', 'controls', 'verdict'];

/** The verdict that a parsed results file supports. Whatever is missing or contradictory keeps the baseline. */
export function decideFile(file: unknown, name: string): Decision {
  refuseNewerFormat(file, name);
  if (Rehearsal.safeParse(file).success) {
    throw new InputError({
      problem: `${name} is a REHEARSAL: its model was scripted.`,
      remedy: 'Decide from the results of a real run.',
    });
  }
  if (isMapping(file) && OWN_KEYS.some((key) => key in file)) return decideOwnFile(file);

  const reasons = [...new Set([...scriptObjections(file, SCRIPT_ARMS), ...scriptRouteObjections(file)])];
  const stored = isMapping(file) ? file['decision'] : undefined;
  if (reasons.length === 0 && stored !== 'USE_MEDIUM') reasons.push(storedDisagrees(stored));
  return reasons.length > 0
    ? { decision: 'KEEP_HIGH', reasons }
    : {
        decision: 'USE_MEDIUM',
        reasons: ['Both arms passed, medium took at most one turn more, and every control holds.'],
      };
}

function decideOwnFile(file: Record<string, unknown>): Decision {
  try {
    return rejudge(Results.parse(file, { reportInput: true }), file);
  } catch (error) {
    if (!(error instanceof z.ZodError)) throw error;
    const baseline = NamesBaseline.safeParse(file).data?.plan.baseline.name ?? 'high';
    return { decision: keepDecision(baseline), reasons: error.issues.map(describeIssue) };
  }
}

/** Judges again from the values. `file` is the same record with the keys that its rule published. */
export function rejudge(results: Results, file: unknown): Decision {
  const { plan, trials, controls, verdict: stored } = results;
  const unrecorded = controlNames(plan)
    .filter((name) => !controls.some((control) => control.name === name))
    .map((name) => ({ name, holds: false, detail: 'it is not recorded' }));
  const failed = [...unrecorded, ...controls, ...measureControls(results)].filter(({ holds }) => !holds);
  const verdict = judge(plan, trials, [
    ...new Map(failed.map((control) => [control.name, control])).values(),
  ]);
  const fallback = withoutEvidence(plan, [], []).decision;
  if (verdict.decision === fallback) return verdict;

  const reasons = plan.rule === 'quick' && !plan.rehearsal ? scriptKeyObjections(results, file) : [];
  const claims = [results.decision, stored.valid ? stored.decision : fallback];
  reasons.push(...new Set(claims.filter((claim) => claim !== verdict.decision).map(storedDisagrees)));
  return reasons.length > 0 ? { decision: fallback, reasons } : verdict;
}

const Keys = z.record(z.string(), z.unknown());
const Copies = z.object({ runs: z.record(z.string(), Keys), pre_artifacts: Keys });
const COPIED = [...RECORDED_VALUES, 'session_id', 'models_used', 'workspace_hash', 'client_version'] as const;

/** A quick run records its values twice, and the two records must agree. */
function scriptKeyObjections({ plan, preflight, pre_run, trials }: Results, file: unknown): string[] {
  const expected = ({ name, effort, model }: Arm) => ({
    name,
    effort,
    model: preflight.applied[name]?.model ?? model,
    label: trials.find(({ arm }) => arm === name)?.label ?? name,
  });
  const reasons = scriptObjections(file, [expected(plan.baseline), expected(plan.candidates[0])]);
  if (reasons.length > 0) return reasons;
  const needsNone = plan.metered ?? preflight.reported_plans;
  const unattested = needsNone ? undefined : Attested.safeParse(file, { reportInput: true }).error;
  if (unattested) return unattested.issues.map(describeIssue);
  const { runs, pre_artifacts } = Copies.parse(file);
  return [
    ...trials.flatMap((trial) =>
      COPIED.filter((key) => JSON.stringify(runs[trial.label]?.[key]) !== JSON.stringify(trial[key])).map(
        (key) => `runs.${trial.label}.${key} contradicts the trial's own record.`,
      ),
    ),
    ...Object.entries(pre_run.pre_artifacts)
      .filter(([key, value]) => pre_artifacts[key] !== value)
      .map(([key]) => `pre_artifacts.${key} contradicts what was recorded before the run.`),
  ];
}

function storedDisagrees(stored: unknown): string {
  return `The stored decision is ${typeof stored === 'string' ? stored : 'missing'}, which is not what the values now claim.`;
}
