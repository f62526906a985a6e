import { expect, test } from 'vitest';
import { loginCauses, routeCauses } from '../../../agents/claude/account/routes.ts';

test('a provider switch counts only when it is on, and a key only when it is not empty', () => {
  expect(
    routeCauses({ CLAUDE_CODE_USE_BEDROCK: '0', CLAUDE_CODE_USE_VERTEX: 'false', ANTHROPIC_API_KEY: '' }),
  ).toEqual([]);
  expect(routeCauses({ CLAUDE_CODE_USE_BEDROCK: ' Yes ', CLAUDE_CODE_USE_VERTEX: 1 })).toHaveLength(2);
});

test("what the allow-list drops from a shell still counts in the client's own files", () => {
  const variables = { ANTHROPIC_CUSTOM_HEADERS: 'x-api-key: secret', CLAUDE_CODE_EXTRA_BODY: '{}' };
  expect(routeCauses(variables)).toEqual([]);
  expect(routeCauses(variables, '.claude.json')).toHaveLength(2);
});

test('the two bearer tokens, which give the same JSON, are told apart by the text', () => {
  const status = { loggedIn: true, authMethod: 'oauth_token', apiProvider: 'firstParty' };
  expect(loginCauses(status, 'Auth token: CLAUDE_CODE_OAUTH_TOKEN')).toEqual([]);
  expect(loginCauses(status, 'Auth token: ANTHROPIC_AUTH_TOKEN')).toHaveLength(1);
});
