import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { lineCleaner } from '../../../agents/claude/session/trial.ts';
import { openRawFiles } from '../../../agents/shared/raw-files.ts';
import { makeFolder } from '../../support/folders.ts';

test('raw output leaves out the account, even where the model repeats its address', () => {
  const prefix = join(makeFolder(), 'high');
  const account = { email: 'me@example.invalid', organization: 'My Firm', subscriptionType: 'Claude Max' };
  const stream = [
    { type: 'control_response', response: { request_id: 'initialize', response: { account } } },
    { type: 'result', result: 'Signed as me@example.invalid' },
  ].map((event) => `${JSON.stringify(event)}\n`);

  const raw = openRawFiles(prefix, lineCleaner());
  for (const character of stream.join('')) raw.record('stdout', Buffer.from(character));
  raw.close();

  const stored = readFileSync(`${prefix}.stream.jsonl`, 'utf8');
  expect(stored).not.toMatch(/me@example|My Firm/);
  expect(stored).toMatch(/Claude Max[^]*Signed as \(an address\)/);
});
