import { rmSync, truncateSync } from 'node:fs';
import { beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { canary } from '../../../core/rules/canary/rule.ts';
import { study } from '../../../core/rules/study/rule.ts';
import { approvingStudy, standingRun, standingVerdict } from '../../../host/machine/standing.ts';
import { editsSince } from '../../../host/run/edits.ts';
import { pastRuns } from '../../../host/run/list.ts';
import { dataPath } from '../../../host/system/paths.ts';
import { agents } from '../../support/agents.ts';
import { makeFolder, writeFiles } from '../../support/folders.ts';
import { storeRun } from '../../support/stored-runs.ts';
import { always, armAt, draftOf, finish, registerStudy, where } from '../../support/studies.ts';

const approved = finish(study, registerStudy({ run_id: 'study-1' }));
const LOSES = where('medium', always, { passed: false });
let dir: string;

beforeEach(() => {
  rmSync(dataPath(), { recursive: true, force: true });
  dir = makeFolder();
});

function losingCanary(day: number, cancelAfter?: number) {
  const draft = draftOf({
    rule: 'canary',
    run_id: `canary-${day}`,
    registered_at: `2026-12-0${day}T00:00:00Z`,
  });
  const registration = { draft, options: {}, files: {}, earlier: approved, pastRuns: () => pastRuns(dir) };
  const results = finish(canary, { ...draft, terms: canary.register(registration) }, LOSES);
  return storeRun(dir, results, { cites: 'study-1', ...(cancelAfter && { cancelAfter }) });
}

test('the losses of a cancelled canary count, so the third loss revokes', () => {
  storeRun(dir, approved);
  losingCanary(2, 4);
  expect(approvingStudy(dir, 'study')?.id).toBe('study-1');
  expect(losingCanary(3).results()?.verdict).toMatchObject({ pairs: 1, details: { alarm: true } });
  expect(approvingStudy(dir, 'study')).toBeUndefined();
});

test.each([
  ['is cancelled before its verdict', () => losingCanary(2, 6)],
  ['has its folder deleted', () => rmSync(losingCanary(2).path(), { recursive: true })],
])('a verdict stays revoked when the canary that lost three times %s', (_claim, lose) => {
  storeRun(dir, approved);
  lose();
  expect(approvingStudy(dir, 'study')).toBeUndefined();
  expect(standingVerdict(standingRun(dir, 'study')!)).toMatchObject({
    decision: 'KEEP_HIGH',
    summary: expect.stringContaining('is revoked'),
  });
  expect(() => losingCanary(3)).toThrow('revoked');
});

test('deleting a later study that kept the baseline does not bring an approval back', () => {
  storeRun(dir, approved);
  const later = storeRun(dir, finish(study, registerStudy({ run_id: 'study-2' }), LOSES));
  rmSync(later.path(), { recursive: true });
  expect(approvingStudy(dir, 'study')).toBeUndefined();
});

test.each(['results.json', 'run.json', 'pre-artifacts/plan.json'])(
  'a cut %s in another project is a warning, and its run still counts against the question',
  (file) => {
    const written = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
    onTestFinished(() => written.mockRestore());
    const path = storeRun(makeFolder(), approved).path(file);
    truncateSync(path, 20);
    expect(registerStudy({}, { past: pastRuns(dir) }).terms.tests[0]?.threshold).toBe(40);
    expect(written).toHaveBeenCalledWith(expect.stringContaining(`Warning: ${path} is damaged`));
  },
);

test('editing the CLAUDE.md that a study tested makes it stale, unless the edit is the approved one', async () => {
  const [short, full] = ['# Notes\n\nUse tabs.\n', '# Notes\n\nUse tabs.\n\n## Style\n\nBe brief.\n'];
  const plan = registerStudy({
    baseline: armAt('high', { claude_md: { source: 'CLAUDE.md', drop: [], text: full } }),
    candidates: [armAt('medium', { claude_md: { source: 'CLAUDE.md', drop: ['## Style'], text: short } })],
  });
  const run = storeRun(dir, finish(study, plan));
  const after = (text: string) => writeFiles(dir, { 'CLAUDE.md': text }) && editsSince(agents, run);
  expect(await after(full.replaceAll('\n', '\r\n'))).toEqual([]);
  expect(await after(short)).toEqual([]);
  expect(await after(full.replace('tabs', 'spaces'))).toEqual([
    { text: 'CLAUDE.md has been edited', isAboutVerdict: true },
  ]);
  expect(await after(short.replace('tabs', 'spaces'))).toEqual([
    { text: 'CLAUDE.md has been edited', isAboutVerdict: true },
  ]);
});
