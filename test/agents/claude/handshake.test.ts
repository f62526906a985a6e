import { expect, test } from 'vitest';
import { handshakeCauses } from '../../../agents/claude/session/handshake.ts';

const SANDBOX = { enabled: true, allowUnsandboxedCommands: false };
const expected = {
  arm: 'high',
  model: 'claude-fable-5-1',
  effort: 'high',
  version: '2.1.358',
  rehearsal: false,
};

function problems(
  { account = {}, applied = {}, effective = {}, version = '2.1.358' },
  model = expected.model,
) {
  const answers = {
    initialize: { account: { apiProvider: 'firstParty', ...account }, claude_code_version: version },
    get_settings: {
      applied: { model: 'claude-fable-5-1', effort: 'high', ...applied },
      effective: { sandbox: SANDBOX, ...effective },
    },
  };
  return handshakeCauses(answers, { ...expected, model }).map(({ problem }) => problem);
}

test('a subscription login or token, with what was asked, passes; so does an alias', () => {
  expect(problems({})).toEqual([]);
  expect(problems({ account: { tokenSource: 'CLAUDE_CODE_OAUTH_TOKEN' } }, 'fable')).toEqual([]);
});

test.each([
  [{ applied: { effort: 'low' } }, 'asks for high effort, but the client would send low'],
  [{ applied: { effort: null } }, 'would send none'],
  [{ applied: { model: 'claude-opus-5-6' } }, 'would use claude-opus-5-6'],
  [{ account: { apiKeySource: '/login managed key' } }, 'metered route'],
  [{ account: { tokenSource: 'ANTHROPIC_AUTH_TOKEN' } }, 'metered route'],
  [{ account: { apiProvider: 'bedrock' } }, 'metered route'],
  [{ effective: { sandbox: undefined } }, 'without its strict sandbox'],
  [{ effective: { sandbox: { ...SANDBOX, excludedCommands: ['cat'] } } }, 'without its strict sandbox'],
  [{ effective: { env: { ANTHROPIC_BASE_URL: 'x' } } }, 'ANTHROPIC_BASE_URL is set in managed settings'],
  [{ version: '2.1.359' }, 'never mixed'],
])('%j is refused', (changes, words) => {
  expect(problems(changes)).toEqual([expect.stringContaining(words)]);
});

test('answers that cannot be read are refused', () => {
  expect(handshakeCauses({}, expected)).toHaveLength(1);
});
