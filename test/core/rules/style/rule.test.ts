import { describe, expect, it } from 'vitest';
import { simulatedAnswers } from '../../../../bench/style-model.ts';
import { judge } from '../../../../core/evidence/judge.ts';
import { parseExperiment } from '../../../../core/experiment/experiment.ts';
import { forecastLines, forecastRun, mostTrials } from '../../../../core/forecast/forecast.ts';
import { styleOutlook } from '../../../../core/rules/style/register.ts';
import { style, unreadStyleDetails } from '../../../../core/rules/style/rule.ts';
import { limitsWith, promisedAndAsked } from '../../../support/studies.ts';
import {
  numbered,
  plannedTask,
  playStyle,
  styleArm,
  stylePlan,
  USUAL,
  type Answer,
} from '../../../support/style.ts';

const verdictOn = (prompts: number, answer: Answer, options = {}) =>
  playStyle(stylePlan({ prompts: numbered(prompts), ...options }), answer).verdict;
const shorter: Answer = ({ mine, index }) => ({ words: mine ? 50 + (index % 5) : 100 });
const alike: Answer = () => ({});

describe('registration', () => {
  it('has six prompts for each of eight situations, and six sequences', () => {
    const { prompts, sequences, primary } = stylePlan().terms;
    const situations = [...new Set(prompts.map(({ situation }) => situation))];
    expect(situations.map((name) => prompts.filter(({ situation }) => situation === name).length)).toEqual(
      Array(8).fill(6),
    );
    expect(sequences.map(({ length }) => length)).toEqual(Array(6).fill(6));
    expect(primary).toEqual(['words', 'sentence_length', 'hedges', 'preamble_words']);
    const texts = [...prompts.map(({ text }) => text), ...sequences.flat()];
    expect(new Set(texts).size).toBe(84);
    expect(texts.join('\n')).not.toMatch(/\b(brief|concise|short|detail|bullet|thorough|summar)/i);
  });

  it("runs the user's prompts in place of the built-in prompts and sequences", () => {
    const plan = stylePlan({ prompts: numbered(7) }, { tasks: ['toolshed', 'invoice'].map(plannedTask) });
    expect([mostTrials(plan), styleOutlook(plan).messages]).toEqual([16, 16]);
    expect(playStyle(plan, alike).trials).toHaveLength(16);
  });

  it.each([
    [{ prompts: ['Why?', ' Why? '] }, /a repeat is not new evidence/],
    [{ prompts: [' '] }, /Write the prompt/],
    [{ prompts: ['/model opus'] }, /slash command/],
    [{ prompts: [] }, /at least one prompt/],
    [{ prompts: numbered(121) }, /121 pairs, above the limit of 120/],
    [{ sequences: [['Alone']] }, /2 to 20 messages/],
    [{ primary: ['words', 'words'] }, /each counter once/],
  ])('refuses bad options (%#)', (options, message) => expect(() => stylePlan(options)).toThrow(message));

  it.each([
    ['rule: style\nprompts:\n  - Fix issue #4 now', /line 5 would lose its text from the # on/],
    ['rule: style\nprompts:\n  - Bug: it fails', /line 5.*in quotes if it has a colon/],
    ['prompts: [Why?]', /line 3: "prompts" is a key of the style rule/],
  ])('names the line where %j goes wrong', (keys, message) => {
    expect(() =>
      parseExperiment(`baseline: { name: a }\ncandidates: [{ name: b }]\n${keys}`, 'file'),
    ).toThrow(message);
  });

  it('warns beforehand of too few prompts, and of a turn cap that would lose replies', () => {
    expect(
      styleOutlook(stylePlan({ prompts: numbered(5) }, { limits: limitsWith({ max_turns: 8 }) })).warnings,
    ).toEqual([
      expect.stringMatching(/can only be INCONCLUSIVE/),
      expect.stringMatching(/more than 8 model calls/),
    ]);
    expect(styleOutlook(stylePlan()).warnings).toEqual([]);
  });

  it('is forecast by the message, going by earlier messages', () => {
    const plan = stylePlan();
    const results = playStyle(stylePlan({ prompts: ['Why?'], sequences: [numbered(4)] }), alike);
    // At a cent a trial, a message cost 1 cent in the prompts and a quarter of that in the sequences.
    const forecast = forecastRun(plan, [{ ...results, spent: true }]);
    expect(forecast.expected_cost_usd).toBeCloseTo(168 * 0.00625);
    expect(forecastLines(plan, forecast)[0]).toBe('style takes 108 trials, with 168 messages in all.');
  });

  it('refuses a third arm', () => {
    expect(() => stylePlan({}, { candidates: [styleArm('a', 'A'), styleArm('b', 'B')] })).toThrow(
      /compares two arms/,
    );
  });

  it('draws from the seed which arm goes first', () => {
    const firsts = (seed: string) =>
      playStyle(stylePlan({}, { seed }), alike)
        .trials.filter(({ number }) => number % 2)
        .map(({ label }) => label);
    expect(firsts('a')).toEqual(firsts('a'));
    expect(firsts('a')).not.toEqual(firsts('b'));
    expect(new Set(firsts('a').map((label) => label.split('-')[2]))).toEqual(
      new Set(['baseline', 'candidate']),
    );
  });
});

describe('the decision', () => {
  it('is CHANGED when one primary counter is, and approves no arm', () => {
    expect(verdictOn(12, shorter)).toMatchObject({
      decision: 'CHANGED',
      valid: true,
      approved: null,
      summary: 'Against none, mine changed words (100 to 51.8).',
      details: { counters: { words: { reading: 'changed', band: 20 }, hedges: { reading: 'equivalent' } } },
    });
  });

  it('is EQUIVALENT for a sure difference inside the band', () => {
    const verdict = verdictOn(12, ({ mine, index }) => ({ words: mine ? 90 + (index % 2) : 100 }));
    expect(verdict.decision).toBe('EQUIVALENT');
  });

  it('is INCONCLUSIVE, and underpowered, for a large difference in noise', () => {
    expect(verdictOn(12, ({ mine, index }) => ({ words: mine ? (index % 2) * 260 : 100 }))).toMatchObject({
      decision: 'INCONCLUSIVE',
      valid: true,
      details: { counters: { words: { underpowered: true }, hedges: { underpowered: false } } },
    });
  });

  it("needs significance after Holm's correction", () => {
    const borderline: Answer = ({ mine, index }) => ({
      words: mine ? [40, 55, 70, 70, 85, 100][index] : 100,
    });
    expect(verdictOn(6, borderline, { primary: ['words'] }).decision).toBe('CHANGED');
    expect(verdictOn(6, borderline).decision).toBe('INCONCLUSIVE');
  });

  it('rests on the primary counters alone', () => {
    const bolder: Answer = ({ mine }) => ({ bold: mine ? 9 : 0 });
    expect(verdictOn(12, bolder)).toMatchObject({
      decision: 'EQUIVALENT',
      details: { counters: { bold: { reading: 'changed', primary: false } } },
    });
    expect(verdictOn(12, bolder, { primary: ['bold'] }).decision).toBe('CHANGED');
  });

  it('holds a zero baseline to the floor', () => {
    const preamble = (words: number) =>
      verdictOn(12, ({ mine }) => ({ preamble_words: mine ? words : 0 })).decision;
    expect([4, 5, 6].map(preamble)).toEqual(['EQUIVALENT', 'INCONCLUSIVE', 'CHANGED']);
  });

  it.each([1, 2, 5])('reads nothing from %i prompts', (prompts) => {
    for (const answer of [shorter, alike]) {
      const verdict = verdictOn(prompts, answer);
      expect(verdict.decision).toBe('INCONCLUSIVE');
      expect(verdict.reasons.at(-1)).toMatch(/at least 6 prompts/);
    }
  });

  it('gives CHANGED to at most 5% of simulated A/A runs', () => {
    const plan = stylePlan({ prompts: numbered(12) });
    const runs = Array.from({ length: 400 }, (_, seed) =>
      playStyle(plan, simulatedAnswers({ noise: 0.35 }, seed)),
    );
    expect(runs.filter(({ verdict }) => verdict.decision === 'CHANGED').length).toBeLessThanOrEqual(20);
  });
});

describe.each(['failed', 'silent'] as const)('a %s reply', (fault) => {
  const losing = (lost: number, rest: Answer) =>
    verdictOn(20, (at) => (at.mine && at.index < lost ? fault : rest(at)));

  it('is left out, not taken for a short one', () => {
    const verdict = losing(2, alike);
    expect(verdict).toMatchObject({
      decision: 'EQUIVALENT',
      details: { counters: { words: { pairs: 18, difference: 0 } } },
    });
    expect(verdict.reasons.at(-1)).toMatch(/^2 prompts left out .* \(none: 0, mine: 2\)/);
  });

  it('in over a tenth of the prompts rules out EQUIVALENT, but not CHANGED', () => {
    expect([losing(3, alike).decision, losing(3, shorter).decision]).toEqual(['INCONCLUSIVE', 'CHANGED']);
  });

  it('in half of the prompts or more leaves no valid evidence', () => {
    for (const lost of [10, 20])
      expect(losing(lost, shorter)).toMatchObject({ decision: 'INCONCLUSIVE', valid: false });
  });

  it('in half of the prompts ends the spending', () => {
    expect(losing(20, shorter).pairs).toBe(10);
  });
});

describe('a run that is cut short', () => {
  const plan = stylePlan({ prompts: numbered(12), sequences: [numbered(2)] });
  const { trials } = playStyle(plan, shorter);

  it.each([24, 25])('is decided after %i trials, as only sequences are missing', (count) => {
    expect(judge(plan, trials.slice(0, count), [])).toMatchObject({
      decision: 'CHANGED',
      valid: true,
      reasons: expect.arrayContaining([expect.stringContaining('with 0 of 1 sequence')]),
    });
  });

  it('is not decided without its last prompt, or with a failed control', () => {
    expect(judge(plan, trials.slice(0, 23), []).valid).toBe(false);
    expect(judge(plan, trials.slice(0, 24), [{ name: 'x', holds: false, detail: '' }]).valid).toBe(false);
  });

  it('gives its figures and no reading', () => {
    expect(unreadStyleDetails(plan, trials.slice(0, 22))).toMatchObject({
      counters: { words: { reading: 'inconclusive', pairs: 11, baseline: 100, p_holm: null } },
    });
  });
});

describe('warnings', () => {
  const concise = stylePlan({ prompts: numbered(12) }, { candidates: [styleArm('mine', 'Be concise.')] });

  it('say when only visible counters moved', () => {
    const { verdict } = playStyle(concise, shorter);
    expect(verdict.details['only_visible_moved']).toBe(true);
    expect(verdict.reasons.at(-1)).toMatch(/^Only visible counters moved \(words\)/);
  });

  it('are silent when a held-out counter moved too, or none moved', () => {
    const both: Answer = ({ mine }) => (mine ? { words: 50 } : { hedges: 3 });
    for (const answer of [both, alike]) expect(playStyle(concise, answer).verdict.reasons).toHaveLength(4);
  });

  it('say when the shorter arm passed fewer tasks', () => {
    const plan = stylePlan({ prompts: numbered(6) }, { tasks: ['toolshed', 'a', 'b'].map(plannedTask) });
    const { verdict } = playStyle(plan, (at) => (at.mine && at.task === 'a' ? 'failed' : shorter(at)));
    expect(verdict.details['tasks_passed']).toEqual({ pairs: 2, baseline: 2, candidate: 1 });
    expect(verdict.reasons).toContain('Tasks passed, of 2: none 2, mine 1.');
    expect(verdict.reasons.at(-1)).toMatch(/mine passed 1 of 2 tasks and none passed 2/);
  });
});

describe('drift', () => {
  const driftOf = (words: (turn: number) => number, options = {}) =>
    playStyle(stylePlan(options), ({ kind, mine, turn }) =>
      kind === 'sequence' && mine ? { words: words(turn) } : {},
    ).verdict;

  it.each([
    ['fades', (turn: number) => 40 + 10 * turn],
    ['grows', (turn: number) => 100 - 10 * turn],
    ['steady', () => 50],
  ])('reads %s, with the sequence as the unit and no say in the decision', (reading, words) => {
    expect(driftOf(words)).toMatchObject({
      decision: 'EQUIVALENT',
      details: { drift: { words: { reading, pairs: 6 } } },
    });
  });

  it('takes a steady share for steady, though both arms grow briefer', () => {
    const { verdict } = playStyle(stylePlan(), ({ mine, turn }) => ({ words: (mine ? 300 : 600) / turn }));
    expect(verdict.details['drift']).toMatchObject({ words: { reading: 'steady' } });
  });

  it('does not charge a changed counter for testing the three that did not change', () => {
    const wordsDrift = (onPrompts: number) =>
      playStyle(stylePlan(), ({ kind, mine, index, turn }) => ({
        words: !mine ? 100 : kind === 'prompt' ? onPrompts : 50 + (turn - 1) * [0, 2, 6, 9, 12, 14][index]!,
      })).verdict.details['drift'];
    expect(wordsDrift(50)).toMatchObject({ words: { reading: 'fades' } });
    expect(wordsDrift(100)).toMatchObject({ words: { reading: 'inconclusive' } });
  });

  it('reads nothing from one long sequence', () => {
    const verdict = driftOf((turn) => 5 * turn, { sequences: [numbered(20)] });
    expect(verdict.details['drift']).toMatchObject({ words: { reading: 'inconclusive', pairs: 1 } });
  });
});

it('names the trials ahead as it goes on to ask for them', () => {
  const steps = promisedAndAsked(style, stylePlan({ prompts: numbered(4) }), 3, () => ({ measures: USUAL }));
  expect(steps[0]?.promised).toHaveLength(3);
  for (const { promised, asked } of steps) expect(promised).toEqual(asked);
});
