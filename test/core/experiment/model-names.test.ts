import { expect, test } from 'vitest';
import { mayMean } from '../../../core/experiment/model-names.ts';

test.each([
  ['opus', true],
  ['opus[1m]', true],
  ['claude-opus-5-6-20261101', true],
  ['best', true],
  ['sonnet', false],
  ['claude-opus-5-5', false],
])('whether %s may mean claude-opus-5-6: %s', (written, may) => {
  expect(mayMean(written, 'claude-opus-5-6')).toBe(may);
});
