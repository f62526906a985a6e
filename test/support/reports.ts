import type { TrialRecords } from '../../core/report/trials.ts';

/** A run's folder that holds nothing of its trials. */
export const NO_RECORDS: TrialRecords = {
  diff: () => '',
  exchanges: () => [],
  messages: () => [],
  steps: async () => [],
  failedTests: () => [],
};

/** Lines of a client's stream. */
export const streamLines = {
  said: (text: string) => assistant({ type: 'text', text }),
  call: (id: string, name: string, input: object) => assistant({ type: 'tool_use', id, name, input }),
  answer: (id: string, content: unknown, { is_error = false, refused_by = '' } = {}) =>
    JSON.stringify({
      type: 'user',
      message: { content: [{ type: 'tool_result', tool_use_id: id, content, is_error }] },
      tool_result_meta: [{ id, refused_by }],
    }),
};

function assistant(block: object): string {
  return JSON.stringify({ type: 'assistant', message: { id: 'm', model: 'scripted', content: [block] } });
}
