import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { parseAttestation } from '../../agents/claude/account/attestation.ts';
import { handshakeCauses, type Expectation } from '../../agents/claude/session/handshake.ts';
import { measureControls } from '../../core/evidence/controls.ts';
import { decideFile } from '../../core/evidence/decide-file.ts';
import { Results } from '../../core/evidence/results.ts';
import { parseExperiment } from '../../core/experiment/experiment.ts';
import { forecastLines, forecastRun } from '../../core/forecast/forecast.ts';
import { study } from '../../core/rules/study/rule.ts';
import { asPast, finish, limitsWith, registerStudy } from '../support/studies.ts';

function attest(plan_tier: string, fable_access: string) {
  const rest = { usage_credits_enabled_for_project: false, subscription_login_confirmed: true, evidence: '' };
  const text = JSON.stringify({ plan_tier, fable_access, checked_at: '2026-12-25', ...rest });
  return parseAttestation(text, 'a.json', { today: '2026-12-25', maxAgeDays: 30 });
}

test('a plan without Fable is attested only as not including it', () => {
  expect(attest(' claude PRO ', 'Not Included')).toMatchObject({
    plan_tier: 'Pro plan',
    fable_access: 'not_included',
  });
  expect(attest('Standard seat on Team plan', 'not_included').plan_tier).toBe('standard seat on Team plan');
  expect(() => attest('Pro', 'included_subscription')).toThrow(
    "calibrate attest --plan 'Pro plan' --credits-off",
  );
  expect(() => attest('Max', 'not_included')).toThrow('"fable_access"');
  expect(() => attest('Free', 'not_included')).toThrow('"plan_tier"');
});

describe('the handshake before a trial', () => {
  const HELPER = 'cat key';
  const KEY = { apiKeySource: 'apiKeyHelper', tokenSource: 'apiKeyHelper' };
  function problems(
    route: Partial<Expectation>,
    { account = {}, effective = {}, model = 'claude-opus-5-6' },
  ) {
    const sandbox = { enabled: true, allowUnsandboxedCommands: false };
    const answers = {
      initialize: { account },
      get_settings: { applied: { model }, effective: { sandbox, apiKeyHelper: HELPER, ...effective } },
    };
    const expected = { arm: 'high', model: 'best', effort: null, version: '1', rehearsal: false, ...route };
    return handshakeCauses(answers, expected, HELPER).map(({ problem }) => problem);
  }

  test('judges a plan without Fable by the model that the alias came to', () => {
    expect(problems({ withoutFable: true }, {})).toEqual([]);
    for (const model of ['claude-fable-5-2[1m]', 'claude-newer-6'])
      expect(problems({ withoutFable: true }, { model })).toEqual([
        expect.stringContaining('does not include'),
      ]);
  });

  test('refuses such a plan where managed settings offer Fable to subagents', () => {
    const offering = (...availableModels: string[]) =>
      problems({ withoutFable: true }, { effective: { availableModels } });
    expect(offering('opus', 'claude-haiku-5')).toEqual([]);
    expect(offering('opus', 'fable')).toEqual([expect.stringContaining('for a subagent')]);
  });

  test('takes the stored key only for a metered run', () => {
    expect(problems({ metered: true }, { account: KEY })).toEqual([]);
    expect(problems({}, { account: KEY })).toHaveLength(1);
  });

  test.each([
    { account: { tokenSource: 'claude.ai' } },
    { account: { ...KEY, apiKeySource: 'ANTHROPIC_API_KEY' } },
    { account: { ...KEY, tokenSource: 'ANTHROPIC_AUTH_TOKEN' } },
    { account: { ...KEY, apiProvider: 'bedrock' } },
    { account: KEY, effective: { apiKeyHelper: 'another' } },
    { account: KEY, effective: { env: { ANTHROPIC_BASE_URL: 'http://127.0.0.1:1' } } },
  ])('refuses a metered run with %j', (answers) => {
    expect(problems({ metered: true }, answers)).toHaveLength(1);
  });
});

describe('decide', () => {
  const text = readFileSync(new URL('evidence/samples/results.json', import.meta.url), 'utf8');
  /** The sample as a run on another route would have written it. */
  function sample(source: string, change: (results: Results) => void) {
    const file = JSON.parse(source) as Results;
    change(file);
    file.controls = [...file.controls.slice(0, 1), ...measureControls(Results.parse(file))];
    return file;
  }
  const decide = (file: Results, preflight = {}, plan = {}) =>
    decideFile(
      { ...file, preflight: { ...file.preflight, ...preflight }, plan: { ...file.plan, ...plan } },
      'f',
    ).decision;

  test('accepts metered evidence, and nothing that mixes the routes', () => {
    const subscribed = sample(text, () => {});
    const metered = sample(text, ({ plan, preflight }) => {
      plan.metered = true;
      Object.assign(preflight, {
        metered: true,
        billing_setup_requested_by_project: true,
        plan_tier: null,
        fable_access: null,
        attestation: null,
      });
    });
    expect([decide(subscribed), decide(metered)]).toEqual(['USE_MEDIUM', 'USE_MEDIUM']);
    expect(
      new Set([
        decide(metered, { metered: undefined }),
        decide(metered, { authenticated: false }),
        decide(metered, { known_metered_override_detected: true }),
        decide(metered, { plan_tier: 'Max plan' }),
        decide(metered, {}, { metered: undefined }),
        decide(subscribed, { metered: true }),
        decide(subscribed, metered.preflight, { metered: true }),
      ]),
    ).toEqual(new Set(['KEEP_HIGH']));
  });

  test('accepts a Pro plan only with models that it includes', () => {
    const onPro = text.replaceAll('Max plan', 'Pro plan').replaceAll('included_subscription', 'not_included');
    const onOpus = onPro.replaceAll('claude-fable-5-1', 'claude-opus-5-6');
    expect(decide(sample(onOpus, () => {}))).toBe('USE_MEDIUM');
    expect(decide(sample(onPro, () => {}))).toBe('KEEP_HIGH');
    expect(decide(sample(onOpus, ({ trials }) => void trials[0]?.models_used.push('claude-fable-5-2')))).toBe(
      'KEEP_HIGH',
    );
  });
});

test('a cap counts as stated in any spelling, and not by default', () => {
  const statedCostCap = (text: string) =>
    parseExperiment(`baseline: { name: a }\ncandidates: [{ name: b }]\n${text}`, 'f').statedLimits
      .max_cost_usd;
  expect(statedCostCap('Limits: { Max-Cost-USD: "100" }')).toBe(100);
  for (const text of ['tasks: []', 'limits:', 'limits: { max_cost_usd: , max_trial_cost_usd: 1 }'])
    expect(statedCostCap(text)).toBeUndefined();
});

test('a metered study is forecast in real money, and extended only on its own route', () => {
  const limits = limitsWith({ max_pairs: 3 });
  const plan = registerStudy({ metered: true, limits });
  const cites = finish(study, plan);
  const lines = forecastLines(
    plan,
    forecastRun(plan, [asPast(cites)], { weeklyRates: () => ({ 'seven day': 0.01 }) }),
  ).join();
  expect(lines).toContain('real money');
  expect(lines).not.toMatch(/allowance|plan limit/);
  expect(() => registerStudy({ limits }, { cites })).toThrow('it ran with --metered');
});
