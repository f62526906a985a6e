// `script-results.json` was written by benchmark.py, and `results.json` by this product, both with a scripted model.
import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { decideFile } from '../../../core/evidence/decide-file.ts';

type Path = (string | number)[];
type Change = [Path, (value: unknown) => unknown];

const load = (name: string): unknown =>
  JSON.parse(readFileSync(new URL(`samples/${name}`, import.meta.url), 'utf8'));
const decide = (file: unknown) => decideFile(file, 'results.json').decision;

function changed(file: unknown, changes: Change[]): unknown {
  const copy = structuredClone(file);
  for (const [path, change] of changes) {
    const parent = path.slice(0, -1).reduce<unknown>((value, key) => Reflect.get(Object(value), key), copy);
    const key = path.at(-1)!;
    if (typeof parent === 'object' && parent !== null)
      Reflect.set(parent, key, change(Reflect.get(parent, key)));
  }
  return JSON.parse(JSON.stringify(copy));
}

const to = (path: string, ...values: unknown[]): Change[] =>
  values.map((value) => [path.split('.'), () => value]);
const TRUE_FLAGS = [
  'pre_artifacts_unchanged',
  'identical_starting_workspaces',
  'fresh_sessions',
  'script_graded',
  'preflight.authenticated',
  'preflight.attestation.subscription_login_confirmed',
  'pre_artifacts.snapshotted_before_first_model_call',
  'pre_artifacts.three_breaks_present_before_first_model_call',
  'pre_artifacts.decision_rule_present_before_first_model_call',
];

const worsenedArm = (arm: string): Change[] => [
  ...['passed', 'cli_success', 'tests_unchanged'].flatMap((key) =>
    to(`${arm}.${key}`, false, undefined, 'true'),
  ),
  ...['turns', 'total_tokens', 'cost_estimate_usd', 'wall_clock_minutes'].flatMap((key) =>
    to(`${arm}.${key}`, null, undefined, -1, '5'),
  ),
  ...to(`${arm}.turns`, 0, 1.5),
  ...to(`${arm}.timed_out`, true),
  ...to(`${arm}.checker_returncode`, 1, null),
  ...to(`${arm}.session_id`, '', null),
  ...to(arm, undefined),
];

const WORSENINGS: Change[] = [
  ...TRUE_FLAGS.flatMap((flag) => to(flag, false, undefined)),
  ...to('preflight.known_metered_override_detected', true, undefined),
  ...to('preflight.usage_credits_enabled_for_project', true),
  ...to('preflight.plan_tier', 'Pro'),
  ...worsenedArm('runs.default_high'),
  ...worsenedArm('runs.lower_medium'),
  [['runs', 'lower_medium', 'turns'], (turns) => Number(turns) + 2],
  ...to('runs.lower_medium.effort', 'high'),
  ...to('runs.lower_medium.models_used', ['claude-opus-5-6']),
  ...to('workspace_hashes.lower_medium', '0'.repeat(64), undefined),
  ...to('decision', 'KEEP_HIGH', undefined),
];

const OWN_WORSENINGS: Change[] = [
  ...worsenedArm('trials.0'),
  ...worsenedArm('trials.1'),
  [['trials', 1, 'turns'], (turns) => Number(turns) + 2],
  ...to('trials.1.workspace_hash', '0'.repeat(64)),
  ...to('trials.1.client_version', '9.9.9'),
  ...to('trials.1.models_used', ['claude-opus-5-6']),
  ...to('runs.lower_medium.client_version', '9.9.9'),
  ...to('runs.lower_medium.workspace_hash', '0'.repeat(64)),
  ...to('pre_run.starting_workspace_hashes.lower_medium', '0'.repeat(64)),
  ...to('pre_artifacts.preregistration_sha256', '0'.repeat(64)),
  ...to('preflight.applied.medium.effort', 'high', null),
  ...to('controls.0.holds', false),
  ...to('controls', []),
  ...to('preflight.sandbox_proved', false),
  ...to('verdict.valid', false),
  ...to('format', undefined),
];

describe.each([
  ['script-results.json', WORSENINGS],
  ['results.json', [...WORSENINGS, ...OWN_WORSENINGS]],
])('%s', (name, worsenings) => {
  const winning = load(name);

  test('gives USE_MEDIUM as it was written', () => {
    expect(decide(winning)).toBe('USE_MEDIUM');
  });

  test('gives KEEP_HIGH after any one worsening', () => {
    const survivors = worsenings.filter((change) => decide(changed(winning, [change])) !== 'KEEP_HIGH');
    expect(survivors.map(([path]) => path.join('.'))).toEqual([]);
  });

  test('never turns from KEEP into USE as it worsens further', () => {
    fc.assert(
      fc.property(fc.array(fc.constantFrom(...worsenings), { minLength: 1, maxLength: 6 }), (changes) =>
        changes.every((_, last) => decide(changed(winning, changes.slice(0, last + 1))) === 'KEEP_HIGH'),
      ),
      { numRuns: 200 },
    );
  });

  test('a loss is not turned into a win by making high look worse', () => {
    const lost = changed(winning, [
      [['runs', 'lower_medium', 'turns'], (turns) => Number(turns) + 3],
      ...to('decision', 'KEEP_HIGH'),
    ]);
    fc.assert(
      fc.property(fc.integer({ min: 1, max: 9 }), (extra) => {
        const slowerHigh: Change[] = [
          [['runs', 'default_high', 'turns'], (turns) => Number(turns) + extra],
          ...to('observed_deltas.medium_turn_delta', 3 - extra),
        ];
        return decide(changed(lost, slowerHigh)) === 'KEEP_HIGH';
      }),
    );
  });

  test('a flag that the values contradict counts for nothing', () => {
    const shared = ['runs.default_high', 'runs.lower_medium', 'trials.0', 'trials.1'].flatMap((arm) =>
      to(`${arm}.session_id`, 'same'),
    );
    expect(decideFile(changed(winning, shared), name)).toMatchObject({
      decision: 'KEEP_HIGH',
      reasons: [expect.stringMatching(/share/)],
    });
  });
});

test('one extra turn is allowed', () => {
  const oneMore = [...to('runs.lower_medium.turns', 6), ...to('observed_deltas.medium_turn_delta', 1)];
  expect(decide(changed(load('script-results.json'), oneMore))).toBe('USE_MEDIUM');
});

test('any other JSON keeps high', () => {
  fc.assert(fc.property(fc.jsonValue(), (value) => decide(value) === 'KEEP_HIGH'));
});

test('a rehearsal and a newer format are refused by name', () => {
  expect(() => decide(changed(load('results.json'), to('plan.rehearsal', true)))).toThrow('REHEARSAL');
  expect(() => decide({ format: 2 })).toThrow('format 2');
});
