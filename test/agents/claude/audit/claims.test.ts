import { expect, test } from 'vitest';
import { checkClaims, combinedEvidence } from '../../../../agents/claude/audit/claims/check.ts';
import { parseClaims } from '../../../../agents/claude/audit/claims/file.ts';
import { compareAudits, parseSavedAudit } from '../../../../agents/claude/audit/compare.ts';
import { localEvidence } from '../../../../agents/claude/audit/measure.ts';
import { combineAudits, MachineFigures } from '../../../../features/audit/combine.ts';
import { parsePeriod } from '../../../../features/audit/days.ts';
import { ALL_TIME, commandHook, makeHomeWithClient, stopHooks } from '../../../support/audits.ts';
import { feedback, jsonl, reply, user } from '../../../support/transcripts.ts';

const GATE = 'calibrate stop-gate --gate ~/bin/lint.sh --gate true';
const home = makeHomeWithClient({
  '.claude/settings.json': stopHooks(commandHook('~/.claude/hooks/tests.sh')),
  '.claude/hooks/tests.sh': '',
  'shop/.claude/settings.json': { hooks: { SubagentStop: [{ hooks: [commandHook(GATE)] }] } },
  'bin/lint.sh': '',
  '.claude/CLAUDE.md': 'x'.repeat(4000),
  '.claude/notes.md': 'Only searched',
  '.claude/projects/p/one.jsonl': jsonl(
    user('10:00'),
    reply('10:01', 'a', { output: 1_234_000 }),
    feedback('10:02', '[~/.claude/hooks/tests.sh]: no'),
    feedback('10:02', 'By a hook that is not named'),
    feedback('10:02', `[${GATE}]: no`, { isSidechain: true }),
    reply('2026-12-02T10:00:00Z', 'b'),
  ),
});

const audits = new Map<string, ReturnType<typeof home.audit>>();
function audit(period = ALL_TIME) {
  const known = audits.get(JSON.stringify(period)) ?? home.audit(period);
  audits.set(JSON.stringify(period), known);
  return known;
}

async function statusOf(text: string) {
  const { claims, period } = parseClaims(text, 'claims.yaml', ALL_TIME);
  return checkClaims(claims, localEvidence(await audit(period), 'imac'))[0]?.status;
}

test.each([
  ['figure: assistant_turns, value: 2', 'confirmed'],
  ['figure: assistant_turns, value: 3', 'refuted'],
  ['Figure: Output Tokens, value: 1.2M', 'confirmed'],
  ['figure: output_tokens, value: 1.3M', 'refuted'],
  ['figure: output_tokens, value: ~1.3M', 'confirmed'],
  ['figure: output_tokens, value: "1,234,005"', 'confirmed'],
  ['figure: hooks.stop, value: 1, machine: iMac', 'confirmed'],
  ['figure: hooks.PreToolUse, value: 4', 'refuted'],
  ['figure: context_tokens, value: 1100', 'confirmed'],
  ['figure: context_tokens, value: 40k', 'refuted'],
  ['figure: dollars, value: 12', 'unverified'],
  ['figure: sessions, value: 1, machine: macbook', 'unverified'],
  ['figure: sessions, value: 1, machine: all', 'unverified'],
  ['hook: tests.sh, blocks: 0', 'refuted'],
  ['hook: tests.sh, blocks: 1', 'unverified'],
  ['hook: tests.sh, blocks: 2', 'unverified'],
  ['hook: tests.sh, blocks: 3', 'refuted'],
  ['hook: invented.sh, blocks: 0', 'unverified'],
  ['hook: lint.sh, blocks: 1', 'unverified'],
  ['hook: stop-gate, blocks: 1', 'confirmed'],
  ['file: lint.sh, exists: false', 'unverified'],
  ['file: ~/bin/lint.sh', 'confirmed'],
  ['file: tests.sh', 'confirmed'],
  ['file: ~/.claude/hooks/invented.sh', 'refuted'],
  ['file: invented.sh, exists: no', 'confirmed'],
  ['file: ~/.claude/CLAUDE.md, loaded: true', 'confirmed'],
  ['file: notes.md, loaded: true', 'refuted'],
])('{ %s } is %s', async (claim, status) => {
  expect(await statusOf(`- { ${claim} }`)).toBe(status);
});

test('days that retention has deleted can only add to a sum', async () => {
  const claiming = (value: number) =>
    statusOf(`since: 2026-10-01\nclaims: [{ figure: assistant_turns, value: ${value} }]`);
  expect([await claiming(1), await claiming(2), await claiming(900)]).toEqual([
    'refuted',
    'unverified',
    'unverified',
  ]);
  expect(await statusOf('until: 2026-10-01\nclaims: [{ figure: sessions, value: 0 }]')).toBe('unverified');
  expect(await statusOf('since: 2026-11-20\nclaims: [{ figure: sessions, value: 1 }]')).toBe('confirmed');
});

test('an old session that was resumed does not vouch for the days between', async () => {
  const { claims, period } = parseClaims(
    'since: 2026-10-01\nclaims: [{ figure: sessions, value: 400 }]',
    'claims.yaml',
    ALL_TIME,
  );
  const here = await audit(period);
  here.transcripts.oldest_day = '2026-09-01';
  const figures = MachineFigures.parse({ ...here, problem_count: 0 });
  const combined = combineAudits({ imac: { verified: true, ...figures } }, period);
  for (const evidence of [localEvidence(here, 'imac'), combinedEvidence(combined)])
    expect(checkClaims(claims, evidence)).toMatchObject([
      { status: 'unverified', measured: 1, method: expect.stringContaining('before 2026-11-03') },
    ]);
});

test.each([
  ['claims:\n  - figure: sessions', /line 2.*"figure" and "value"/],
  ['claims:\n  - { figure: sessions, valeu: 3 }', /line 2.*nearest known key is "value"/],
  ['claims:\n  - { figure: sessions, value: 1.234 }', /line 2.*Write a number/],
  ['since: 01/02/2026\nclaims: [{ file: a }]', /line 1.*YYYY-MM-DD/],
  ['until: 2026-12-09\nclaims: [{ file: a }]', /--until is 2026-12-01/],
])('%j is refused', (text, message) => {
  expect(() => parseClaims(text, 'claims.yaml', { since: null, until: '2026-12-01' })).toThrow(message);
});

test('a period takes real, unambiguous dates in order', () => {
  expect(parsePeriod({ since: '20261201', until: '2026-12-2' })).toEqual({
    since: '2026-12-01',
    until: '2026-12-02',
  });
  for (const since of ['2026-02-30', '01/02/2026', '', '2027-01-01'])
    expect(() => parsePeriod({ since, until: '2026-12-31' })).toThrow(/not name one day|before it begins/);
});

test('before and after compare by the day, and warn when they count the same days', async () => {
  const saved = async (period = ALL_TIME) =>
    parseSavedAudit(JSON.stringify(await audit(period)), 'audit.json');
  const after = await saved({ since: '2026-12-02', until: null });
  const { figures, cautions } = compareAudits(await saved({ since: null, until: '2026-12-01' }), after);
  expect(figures[0]).toMatchObject({ name: 'tokens_per_day', before: 1_235_110, after: 1115 });
  expect(figures.find(({ name }) => name === 'stop_blocks')).toMatchObject({ before: 3, after: 0 });
  expect(cautions).toEqual([]);
  expect(compareAudits(await saved(), await saved()).cautions).toEqual([
    expect.stringContaining('same days'),
  ]);
  expect(() => parseSavedAudit('# Audit of imac', 'audit.md')).toThrow('audit --json');
  expect(() => parseSavedAudit('{"format": 2}', 'audit.json')).toThrow('format 2');
});
