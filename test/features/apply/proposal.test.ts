import { expect, it } from 'vitest';
import type { Scope } from '../../../agents/agent.ts';
import { claude } from '../../../agents/claude/agent.ts';
import { stepsByHand } from '../../../agents/claude/claude-md/edits.ts';
import type { Arm } from '../../../core/experiment/arm.ts';
import type { Settings } from '../../../core/experiment/parts/part.ts';
import { changesFor, leftInPlace } from '../../../features/apply/proposal.ts';
import { editSettings } from '../../../features/apply/settings-file.ts';
import { armAt } from '../../support/studies.ts';

const MODEL = 'claude-fable-5-1';

function applied(
  candidate: Arm,
  settings: Settings = {},
  scope: Scope = 'project',
  baseline = armAt('high'),
): unknown {
  return JSON.parse(
    editSettings(
      JSON.stringify(settings),
      changesFor(claude, { baseline, candidate }, settings, scope),
      's.json',
    ),
  );
}

it('sets the effort, and the model’s own effort where that would outrank it', () => {
  const own = (effortLevel: string) => ({ modelSettings: { [MODEL]: { effortLevel } } });
  expect(applied(armAt('low'), { theme: 'dark' })).toEqual({ theme: 'dark', effortLevel: 'low' });
  expect(applied(armAt('low'), own('xhigh'))).toEqual({ effortLevel: 'low', ...own('low') });
  expect(applied(armAt('low'), {}, 'user')).toEqual({ effortLevel: 'low', ...own('low') });
});

it('sets the tested effort along with another model, whose default may differ', () => {
  expect(applied(armAt('high', { model: 'claude-opus-5-6' }))).toEqual({
    model: 'claude-opus-5-6',
    effortLevel: 'high',
  });
});

it('proposes nothing that is already so, and refuses what a file cannot say', () => {
  expect(
    changesFor(
      claude,
      { baseline: armAt('high'), candidate: armAt('low') },
      { effortLevel: 'low' },
      'project',
    ),
  ).toEqual([]);
  expect(() => applied(armAt('max'))).toThrow(/--effort max/);
});

it('swaps the hooks and keys in which the arms differ, and keeps the user’s others', () => {
  const hook = (command: string) => ({ hooks: [{ type: 'command', command }] });
  const baseline = armAt('high', { settings: { language: 'French', hooks: { Stop: [hook('slow')] } } });
  const candidate = armAt('high', { settings: { outputStyle: 'Terse', hooks: { Stop: [hook('fast')] } } });
  const mine = {
    language: 'French',
    hooks: { Stop: [hook('mine'), hook('slow')], PreToolUse: [hook('guard')] },
  };
  expect(applied(candidate, mine, 'project', baseline)).toEqual({
    outputStyle: 'Terse',
    hooks: { Stop: [hook('mine'), hook('fast')], PreToolUse: [hook('guard')] },
  });
});

it('says what to do to a CLAUDE.md that is left to the user', () => {
  const withFile = (source: string, drop: string[]) =>
    armAt('high', { claude_md: { source, drop, text: source + drop.join() } });
  const steps = (candidate: Arm) => stepsByHand({ baseline: withFile('a.md', []), candidate });
  expect(steps(withFile('a.md', ['## Style']))).toEqual(['Delete "## Style" from a.md.']);
  expect(steps(withFile('b.md', []))).toEqual(['Use b.md as your CLAUDE.md.']);
  expect(steps(armAt('high'))).toEqual(['Stop using a.md.']);
  expect(steps(withFile('a.md', []))).toEqual([]);
});

it('names a hook or key that the candidate does without but that is not in this file', () => {
  const settings = {
    language: 'French',
    hooks: { Stop: [{ hooks: [{ type: 'command', command: 'slow' }] }] },
  };
  const arms = { baseline: armAt('high', { settings }), candidate: armAt('high') };
  const left = (present: Settings) => leftInPlace(arms, changesFor(claude, arms, present, 'project'));
  expect(left({})).toEqual(['the hook slow', 'language']);
  expect(left(settings)).toEqual([]);
});

it.each([
  ['{ "a": { "b": 1, "b": 2 } }', /appears twice/],
  ['{ "a": null }', /a is not an object/],
  ['{ "a": [] }', /a is not an object/],
])('refuses to edit %s', (text, message) => {
  expect(() => editSettings(text, [{ path: ['a', 'b'], after: 3 }], 's.json')).toThrow(message);
});
