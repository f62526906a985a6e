import { expect, test } from 'vitest';
import { redacted } from '../../core/redact.ts';

test('paths lose their folders, and addresses are removed', () => {
  const text =
    '/Users/someone/Library/Application Support/x/access-attestation.json, line 2: ask someone@example.com.';
  expect(redacted({ reasons: [text], pairs: 1 })).toEqual({
    reasons: ['access-attestation.json, line 2: ask (an address).'],
    pairs: 1,
  });
});

test('relative paths, links and fractions stay', () => {
  const text = 'experiments/mine.yaml, https://example.com/a/b and 3/4';
  expect(redacted(text)).toBe(text);
});
