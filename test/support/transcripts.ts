// Transcript rows in the client's layout, for tests that need exact times and ids.
let serial = 0;

function row(body: object, at: string, extra: object): object {
  const stamp = { uuid: `row-${(serial += 1)}`, timestamp: at.includes('T') ? at : `2026-12-01T${at}:00Z` };
  const place = { cwd: '/code/shop', sessionId: 'one', version: '2.1.358' };
  return { parentUuid: null, isSidechain: false, ...body, ...stamp, ...place, ...extra };
}

/** `at` is a full timestamp, or HH:MM in UTC on 1 December 2026. */
export function user(at: string, content: unknown = 'Mend it', extra: object = {}): object {
  return row({ type: 'user', message: { role: 'user', content } }, at, extra);
}

/** 1,110 tokens, and `output` more. */
export function reply(
  at: string,
  id: string,
  { output = 5, model = 'claude-fable-5-1', ...extra }: Record<string, unknown> = {},
): object {
  const usage = {
    input_tokens: 10,
    cache_creation_input_tokens: 100,
    cache_read_input_tokens: 1000,
    output_tokens: output,
  };
  const message = {
    id,
    role: 'assistant',
    model,
    content: [{ type: 'text', text: 'é' }],
    stop_reason: null,
    usage,
  };
  return row({ message, type: 'assistant', effort: 'high' }, at, extra);
}

export function feedback(at: string, text: string, extra: object = {}): object {
  return user(at, `Stop hook feedback:\n${text}`, { isMeta: true, ...extra });
}

export function attachment(at: string, value: object): object {
  return row({ attachment: value, type: 'attachment' }, at, {});
}

export function stopSummary(at: string): object {
  return row(
    { type: 'system', subtype: 'stop_hook_summary', hookErrors: ['Failed with non-blocking status'] },
    at,
    {},
  );
}

export function jsonl(...rows: object[]): string {
  return rows.map((value) => `${JSON.stringify(value)}\n`).join('');
}
