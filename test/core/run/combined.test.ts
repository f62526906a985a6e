import { expect, test } from 'vitest';
import { combine } from '../../../core/run/combined.ts';
import type { MachineAnswer } from '../../../core/run/machines.ts';

function verdict(approved: string | null, valid = true): MachineAnswer {
  const decision = approved ? `USE_${approved.toUpperCase()}` : 'KEEP_HIGH';
  const about = {
    run_id: 'r',
    machine: 'm',
    experiment: 'e',
    rehearsal: false,
    client_version: '1',
    cost_estimate_usd: 1,
    warnings: [],
  };
  return {
    state: 'finished',
    summary: { ...about, decision, valid, approved, summary: '', reasons: [], pairs: 1, details: {} },
  };
}

test.each<[MachineAnswer, MachineAnswer | undefined, string, boolean]>([
  [verdict('low'), verdict('low'), 'USE_LOW', true],
  [verdict('low'), verdict('medium'), 'USE_MEDIUM', true],
  [verdict('low'), verdict(null), 'KEEP_HIGH', true],
  [verdict('low'), verdict(null, false), 'KEEP_HIGH', false],
  [verdict('low'), { state: 'parked', reasons: [] }, 'KEEP_HIGH', false],
  [verdict('low'), { state: 'unverified', reasons: [] }, 'KEEP_HIGH', false],
  [verdict('low'), undefined, 'KEEP_HIGH', false],
])(
  'machines switch together, and only as far as the most cautious (%#)',
  (imac, macbook, decision, valid) => {
    const question = {
      format: 1 as const,
      run_id: 'all',
      ref: { project: 'p', experiment: 'e', hash: '' },
      machines: ['imac', 'macbook'],
      rehearsal: false,
      created_at: '',
      candidates: ['medium', 'low'],
      fallback: 'KEEP_HIGH',
    };
    expect(
      combine({ format: 1, question, finished_at: '', answers: { imac, ...(macbook && { macbook }) } }),
    ).toMatchObject({ decision, valid });
  },
);
