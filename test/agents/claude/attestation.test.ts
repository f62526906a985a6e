import { expect, onTestFinished, test, vi } from 'vitest';
import { parseAttestation } from '../../../agents/claude/account/attestation.ts';

const CLEAN = {
  plan_tier: 'Max plan',
  fable_access: 'included_subscription',
  usage_credits_enabled_for_project: false,
  subscription_login_confirmed: true,
  checked_at: '2026-12-03',
  evidence: 'Settings > Usage said “included”',
};
const text = (changes: object = {}) => JSON.stringify({ ...CLEAN, ...changes }, null, '\t');
const parse = (written: string) =>
  parseAttestation(written, 'a.json', { today: '2026-12-25', maxAgeDays: 30 });

test.each([
  { plan_tier: ' MAX  20x ' },
  { plan_tier: 'max' },
  { fable_access: 'Included Subscription ' },
  { usage_credits_enabled_for_project: 'False' },
  ...[
    'Dec 3, 2026',
    '3rd December 2026',
    'Thursday, December 3, 2026',
    '2026/12/3',
    '2026-12-03T09:00:00',
  ].map((checked_at) => ({ checked_at })),
])('%j reads as the clean file', (changes) => {
  expect(parse(text(changes))).toEqual(CLEAN);
});

test('keys may have another letter case, and the last may have a comma', () => {
  expect(parse(text().replace('plan_tier', 'Plan_Tier ').replace(/\n\}$/, ',\n}'))).toEqual(CLEAN);
});

test('a timestamp in UTC is a moment, and so not in the future on an American evening', () => {
  vi.stubEnv('TZ', 'America/Los_Angeles');
  onTestFinished(() => void vi.unstubAllEnvs());
  expect(parse(text({ checked_at: '2026-12-26T02:00:00Z' })).checked_at).toBe('2026-12-25');
});

test('a numeric date is read when it can mean only one day', () => {
  expect(parse(text({ checked_at: '24/12/2026' })).checked_at).toBe('2026-12-24');
});

test.each([
  [text({ plan_tier: 'Pro' }), 'line 2: "plan_tier" is "Pro"'],
  [text({ plan_tier: '<your plan>' }), '"plan_tier"'],
  [text({ fable_access: 'usage_credits' }), '"fable_access"'],
  [text({ usage_credits_enabled_for_project: true }), 'Turn usage credits off'],
  [text({ subscription_login_confirmed: undefined }), '"subscription_login_confirmed" is missing'],
  [text({ checked_at: '03/04/2026' }), 'ISO'],
  [text({ checked_at: 'YYYY-MM-DD' }), 'line 6: "checked_at"'],
  [text({ checked_at: '2026-02-30' }), 'no such day'],
  [text({ checked_at: '2026-12-26' }), 'future'],
  [text({ checked_at: '2026-11-24' }), '31 days old'],
  [text({ evidence: 'REPLACE_ME' }), 'placeholder'],
  [text({ format: 2 }), 'format 2'],
  [text().replace('"Max plan"', '“Max plan”'), 'line 2 has curly quotes'],
  [text().slice(0, 60), 'line 3'],
])('a faulty file is refused by key or line (%#)', (written, words) => {
  expect(() => parse(written)).toThrow(words);
});
