import { describe, expect, test } from 'vitest';
import { claude } from '../../../agents/claude/agent.ts';
import { chooseParts, shareOf } from '../../../agents/claude/setup/choose.ts';
import { carriedSettings, singleHooks } from '../../../agents/claude/setup/settings.ts';
import { keysToTurnOff } from '../../../agents/claude/setup/without.ts';
import { explain } from '../../../core/errors.ts';
import { substanceOf, type Arm, type ArmSpec } from '../../../core/experiment/arm.ts';
import { parseExperiment } from '../../../core/experiment/experiment.ts';
import { hookCommands } from '../../../core/experiment/parts/settings.ts';
import type { Without } from '../../../core/experiment/parts/setup.ts';
import { untestedParts } from '../../../core/report/setup.ts';
import { study } from '../../../core/rules/study/rule.ts';
import { describeChanges, setupChanges } from '../../../core/setup/changes.ts';
import { hooksInside, type Snapshot, type StoredPart } from '../../../core/setup/parts.ts';
import { always, armAt, asPast, finish, registerStudy, type World } from '../../support/studies.ts';

const part = (kind: StoredPart['kind'], name: string, more: Partial<StoredPart> = {}): StoredPart => ({
  kind,
  name,
  tokens: 100,
  hash: `${kind} ${name}`,
  ...more,
});
const hooked = {
  content: '---\nhooks: { Stop: [] }\nname: deploy\n---\nShip.',
  encoding: 'utf8',
  runs: false,
} as const;
const PARTS = [
  part('instructions', 'CLAUDE.md', { path: '/shop/CLAUDE.md', text: 'Be brief.' }),
  part('rule', 'tabs', { path: '/shop [old]/.claude/rules/tabs.md', text: 'Use tabs.' }),
  part('memory', 'memory', { text: 'Likes tea.' }),
  part('skill', 'deploy', { uses: 7, files: { 'SKILL.md': hooked } }),
  part('skill', 'docs-api'),
  part('skill', 'docs-web'),
  part('agent', 'reviewer'),
  part('plugin', 'kit', { plugin: 'kit@shop' }),
  part('skill', 'kit:lint', { plugin: 'kit@shop' }),
  part('mcp', 'mail', { recording: { tools: [] } }),
  part('mcp', 'slow', { lacking: 'did not answer within 15 s' }),
  part('hook', 'Stop: true', { settings: { hooks: { Stop: [] } } }),
];
const SNAPSHOT: Snapshot = {
  format: 1,
  parts: PARTS,
  plugins: [],
  has_hooks: true,
  not_carried: [],
  tools: [],
  everyday_tokens: 15_000,
  days_of_use: 30,
};

function armWith(name: string, choices: Partial<ArmSpec> = {}): Arm {
  const chosen = chooseParts(SNAPSHOT, { name, ...choices });
  const everyday_tokens = 15_000 - 100 * chosen.left_out.length;
  return armAt('high', { name, setup: { ...chosen, everyday_tokens, not_carried: [], days_of_use: 30 } });
}
const leftOut = (without: Without) => chooseParts(SNAPSHOT, { name: 'lean', without }).left_out;
function refusal(without: Without): string {
  try {
    return `Accepted ${leftOut(without).length}`;
  } catch (error) {
    return explain(error).message;
  }
}

describe('without', () => {
  test.each<[Without, string[]]>([
    [{ skills: ['Deploy', 'docs-*'] }, ['deploy', 'docs-api', 'docs-web']],
    [{ skills: ['*'] }, ['deploy', 'docs-api', 'docs-web']],
    [{ plugins: ['kit@shop'] }, ['kit', 'kit:lint']],
    [{ rules: ['tabs.md'], memory: true, mcp: ['mail', 'slow'] }, ['tabs', 'memory', 'mail']],
  ])('%j leaves out %j', (without, names) => {
    expect(leftOut(without).map(({ name }) => name)).toEqual(names);
  });

  test('an unknown name gives the nearest, and a plugin’s skill its plugin', () => {
    expect(refusal({ skills: ['deplyo'] })).toMatch(/nothing called "deplyo".*The nearest is "deploy"/s);
    expect(refusal({ skills: ['kit:lint'] })).toContain('plugins: [kit]');
  });

  test('a name with brackets means that part alone', () => {
    const parts = [part('rule', 'app/[id]'), part('rule', 'app/i')];
    const { left_out } = chooseParts({ parts }, { name: 'lean', without: { rules: ['app/[id]'] } });
    expect(left_out.map(({ name }) => name)).toEqual(['app/[id]']);
  });

  test('needs a set-up', () => {
    const text =
      'baseline: { name: a, effort: high }\ncandidates: [{ name: b, without: { skills: x } }]\ntasks: [invoice]';
    expect(() => parseExperiment(text, 'x.yaml')).toThrow('"without" is about your set-up');
  });

  test('a candidate’s CLAUDE.md must replace one that the baseline names', () => {
    const text =
      'baseline: { name: a, setup: mine }\ncandidates: [{ name: b, claude_md: none }]\ntasks: [invoice]';
    expect(() => parseExperiment(text, 'x.yaml')).toThrow('would still have every CLAUDE.md');
  });

  test('takes a skill’s own hooks with it', () => {
    const parts = [...PARTS, part('hook', hooksInside('deploy'))];
    const { left_out } = chooseParts(
      { parts },
      { name: 'lean', hooks: true, without: { skills: ['deploy'] } },
    );
    expect(left_out.map(({ kind }) => kind)).toEqual(['skill', 'hook']);
  });

  test('is turned off by the client’s own settings, beside what they hold', () => {
    const all = leftOut({
      skills: ['deploy'],
      agents: ['*'],
      rules: ['*'],
      plugins: ['*'],
      mcp: ['mail'],
      memory: true,
    });
    const keys = keysToTurnOff(all, { permissions: { deny: ['WebFetch'] } });
    expect(Object.fromEntries(keys.map(({ path, after }) => [path.join('.'), after]))).toEqual({
      'skillOverrides.deploy': 'off',
      'enabledPlugins.kit@shop': false,
      autoMemoryEnabled: false,
      'permissions.deny': ['WebFetch', 'Agent(reviewer)'],
      deniedMcpServers: [{ serverName: 'mail' }],
      claudeMdExcludes: ['/shop [[]old[]]/.claude/rules/tabs.md'],
    });
  });
});

test('a trial has no hook unless its arm asks, and no server that gave no answer', () => {
  const shareWith = (hooks: boolean) => shareOf(SNAPSHOT, chooseParts(SNAPSHOT, { name: 'a', hooks }), null);
  expect(shareWith(false).settings).toEqual({ disableAllHooks: true });
  expect(shareWith(false).files['SKILL.md']?.content).not.toContain('hooks');
  expect(Object.keys(shareWith(false).recordings)).toEqual(['mail']);
  expect(shareWith(true)).toMatchObject({ settings: { hooks: { Stop: [] } }, files: { 'SKILL.md': hooked } });
});

test('no setting that could reach the route or the sandbox is carried', () => {
  const settings = {
    language: 'French',
    env: { A: '1' },
    apiKeyHelper: 'x',
    sandbox: {},
    permissions: { allow: ['Bash'], ask: ['Edit'], deny: ['Read(.env)'] },
  };
  expect(carriedSettings(settings).map(({ name }) => name)).toEqual([
    'language',
    'permissions.deny Read(.env)',
  ]);
});

test('a hook runs the project’s own script and not the workspace’s, and its name holds none of its command', () => {
  const commands = [
    'TOKEN=secret "$CLAUDE_PROJECT_DIR"/.claude/a.sh $CLAUDE_PROJECT_DIR/src',
    'sh ./.claude/b.sh',
    'sh ~/.claude/c.sh',
  ];
  const hooks = singleHooks({ Stop: [{ hooks: commands.map((command) => ({ command })) }] }, '/my shop');
  expect(hooks.map(({ name }) => name).join()).toMatch(/^(Stop \w{6},?){3}$/);
  expect(hooks.flatMap((hook) => hookCommands({ hooks: hook.hooks }))).toEqual([
    `OWN_PROJECT='/my shop'; TOKEN=secret "\${OWN_PROJECT}"/.claude/a.sh $CLAUDE_PROJECT_DIR/src`,
    `OWN_PROJECT='/my shop'; sh "$OWN_PROJECT"/.claude/b.sh`,
    'sh ~/.claude/c.sh',
  ]);
});

test('arms are the same only if their parts are', () => {
  const substances = [
    armWith('a'),
    armWith('b'),
    armWith('c', { without: { memory: true } }),
    armWith('d', { live_mcp: ['mail'] }),
    armAt('high'),
  ].map((arm) => substanceOf(arm));
  expect(substances[0]).toBe(substances[1]);
  expect(new Set(substances).size).toBe(4);
});

describe('a set-up since its study', () => {
  const [mine, lean] = [armWith('mine'), armWith('lean', { without: { skills: ['deploy'] } })];
  const changes = (now: StoredPart[], approved?: Arm) =>
    describeChanges(
      SNAPSHOT,
      setupChanges(SNAPSHOT, now, [mine, lean], approved, approved && claude.settingsChangedBy?.(approved)),
      [mine, lean],
    ).map(({ text }) => text);
  const applied = [
    ...PARTS.filter(({ name }) => name !== 'deploy'),
    part('setting', 'skillOverrides.deploy'),
  ];

  test('is unchanged by applying the approved candidate, and by nothing else', () => {
    expect(changes(applied, lean)).toEqual([]);
    expect(changes(applied)).toEqual([expect.stringContaining('the skill deploy gone')]);
  });

  const editing = (name: string) =>
    PARTS.map((each) => (each.name === name ? { ...each, hash: 'new', recording: undefined } : each));

  test('is unchanged by a server’s lost answer, and by new memory unless the verdict is about memory', () => {
    expect([changes(editing('mail'), lean), changes(editing('memory'), lean)]).toEqual([[], []]);
    expect(changes(editing('memory'), armWith('blank', { without: { memory: true } }))).toHaveLength(1);
  });

  test('has changed with its CLAUDE.md, though a candidate that was not approved had its own', () => {
    const other = {
      ...mine,
      setup: { ...mine.setup!, ...chooseParts(SNAPSHOT, { name: '' }, ['/shop/CLAUDE.md']) },
    };
    expect(setupChanges(SNAPSHOT, editing('CLAUDE.md'), [mine, lean, other], lean).came).toHaveLength(1);
  });

  test('is about the verdict only where the arms differ', () => {
    const isAbout = (name: string) =>
      describeChanges(SNAPSHOT, setupChanges(SNAPSHOT, editing(name), [mine, lean], lean), [mine, lean])[0]
        ?.isAboutVerdict;
    expect([isAbout('CLAUDE.md'), isAbout('deploy')]).toEqual([false, true]);
  });

  test('has changed once a part is edited or added', () => {
    const now = [
      ...PARTS.map((each) => (each.kind === 'rule' ? { ...each, hash: 'new' } : each)),
      part('agent', 'planner'),
    ];
    expect(changes(now, lean)).toEqual([
      'your set-up has changed (the rule tabs edited; the agent planner added)',
    ]);
  });
});

describe('a study of a candidate that only does without parts', () => {
  const lean = armWith('lean', { without: { skills: ['deploy'], mcp: ['mail'] } });
  const resultsIn = (world: World, candidate = lean) =>
    finish(study, registerStudy({ baseline: armWith('high'), candidates: [candidate] }), world);
  const costing =
    (usd: number, passes: (pair: number) => boolean = always): World =>
    ({ arm, pair }) =>
      arm === 'high' ? {} : { cost_estimate_usd: usd, passed: passes(pair) };

  test('switches at an equal cost, and claims only the measured tokens', () => {
    expect(resultsIn(costing(100)).verdict).toMatchObject({
      approved: 'lean',
      summary: expect.stringContaining('with 200 tokens fewer on every turn'),
    });
  });

  test.each([
    ['costs a fifth more', costing(120)],
    ['fails a third of its tasks', costing(90, (pair) => pair % 3 > 0)],
  ])('does not switch if it %s', (_name, world) => {
    expect(resultsIn(world).verdict.approved).toBeNull();
  });

  test('does not switch on totals alone, when its trials that ran away reported no cost', () => {
    const world: World = ({ arm, pair }) =>
      arm === 'lean' && pair % 3 === 0 ? { cost_estimate_usd: null } : { cost_estimate_usd: 100 };
    expect(resultsIn(world).verdict.approved).toBeNull();
  });

  test('does not switch on failures that a stand-in may have caused the baseline', () => {
    const failing =
      (calls: Record<string, number>): World =>
      ({ arm, pair }) => ({ passed: pair % 2 === 0, ...(arm === 'high' && { calls }) });
    expect(resultsIn(failing({})).verdict.approved).toBe('lean');
    expect(resultsIn(failing({ 'mcp mcp__mail__send': 1 })).verdict).toMatchObject({
      approved: null,
      details: { cause: 'cuts' },
    });
  });

  test('nor does a cheaper candidate that has the real server', () => {
    const live = { ...armWith('lean', { live_mcp: ['mail'] }), effort: 'medium' as const };
    const world: World = ({ arm, pair }) => ({
      passed: pair % 2 === 0,
      calls: { 'mcp mcp__mail__send': arm === 'high' ? 1 : 0 },
    });
    expect(resultsIn(world, live).verdict).toMatchObject({ approved: null, details: { cause: 'cuts' } });
  });

  test('does not displace a candidate that showed a saving', () => {
    const baseline = armWith('high');
    const plan = registerStudy({
      baseline,
      candidates: [{ ...baseline, name: 'medium', effort: 'medium' }, lean],
    });
    const world: World = ({ arm }) => (arm === 'lean' ? { cost_estimate_usd: 100 } : {});
    expect(finish(study, plan, world).verdict.approved).toBe('medium');
  });

  test('counts the calls of the run that it extends', () => {
    const { plan, trials } = resultsIn(costing(100));
    const earlier_calls = { high: { 'skill my:deploy': 1 } };
    expect(untestedParts({ plan: { ...plan, earlier_calls }, trials }).join()).not.toContain('deploy');
  });

  test('must show a saving if it differs in anything else', () => {
    expect(resultsIn(costing(100), { ...lean, effort: 'medium' }).verdict.approved).toBeNull();
  });

  test('is a second attempt when it is run again on a set-up that has since grown', () => {
    const grown = ({ setup, ...arm }: Arm) => ({
      ...arm,
      setup: { ...setup!, parts: [...setup!.parts, part('rule', 'new')] },
    });
    const arms = { run_id: 'again', baseline: grown(armWith('high')), candidates: [grown(lean)] as [Arm] };
    const again = registerStudy(arms, { past: [asPast(resultsIn(costing(120)))] });
    expect(again.terms.tests[0]?.threshold).toBe(40);
  });

  test('says what it cannot show', () => {
    const results = resultsIn(({ arm }) => (arm === 'high' ? { calls: { 'mcp mcp__mail__send': 1 } } : {}));
    expect(untestedParts(results)).toEqual([
      expect.stringMatching(/No trial called the skill deploy\..*made 7 such calls in 30 days/),
      expect.stringContaining('called the MCP server mail and were refused by a stand-in'),
    ]);
  });
});
