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

test.each([
  'access-attestation.json, line 3: "checked_on" is "03/04/2026". Write it as 2026-04-03.',
  'notes was checked on 03/04/2026.',
  'run has 3/4 of its trials (1/2 passed)',
  'task.yaml names tests/test_fees.py',
  'shop is not a folder. See docs/tasks.md and https://example.com/a/b.',
  'shop needs `git add tasks/one`',
])('the sentence after a path stays: %s', (rest) => {
  expect(redacted(`/Users/someone/My Work/${rest}`)).toBe(rest);
});

test.each([
  '/Users/Jo Q. Public/Acme, Inc. (old)/Next.js apps/',
  "/Users/someone/Jo's work/Taxes 2025/04/",
  '/Volumes/Disk 2/2026/03/04/',
  '~/Library/Mobile Documents/com~apple~CloudDocs/',
  'file:///Users/someone/shop/',
])('no folder of %s is left', (folders) => {
  expect(redacted(`Cannot read ${folders}a.json today.`)).toBe('Cannot read a.json today.');
});

test('the words between two paths stay', () => {
  expect(
    redacted("rename '/Users/someone/a b/old' -> '/Users/someone/a b/new' in ~/my shop/x (/tmp/a/y)"),
  ).toBe("rename 'old' -> 'new' in x (y)");
});
