// A trial in six model calls, with no model. See steady-client.ts.
const { randomUUID } = require('node:crypto');
const { appendFileSync, readFileSync, writeFileSync } = require('node:fs');
const { createInterface } = require('node:readline');

const { habits, version, log } = JSON.parse(process.argv[2]);
const flag = (name) => process.argv[process.argv.indexOf(name) + 1];
const [model, effort] = [flag('--model'), flag('--effort')];
const emit = (event) => process.stdout.write(`${JSON.stringify(event)}\n`);

const ANSWERS = {
  initialize: { account: { tokenSource: 'claude.ai' }, claude_code_version: version },
  get_settings: { applied: { model, effort }, effective: JSON.parse(flag('--settings')) },
  get_session_cost: { text: 'Total cost: $0.00' },
};

function work({ cost, repairs, writes = {} }) {
  const session_id = randomUUID();
  appendFileSync(log, `${effort}\n`);
  emit({ type: 'system', subtype: 'init', session_id, claude_code_version: version });
  for (const [path, text] of Object.entries(writes)) writeFileSync(path, text);
  if (repairs) {
    const mended = readFileSync('invoice.py', 'utf8')
      .replace('subtotal_cents < -1000', 'subtotal_cents < 0')
      .replace('subtotal_cents > 5000', 'subtotal_cents >= 5000')
      .replace('if subtotal_cents >= 10000', 'if discounted_subtotal >= 10000');
    writeFileSync('invoice.py', mended);
  }
  for (const id of 'abcdef') emit({ type: 'assistant', message: { id, model, content: [] } });
  const modelUsage = { [model]: { inputTokens: 100, outputTokens: 100 } };
  emit({
    type: 'result',
    subtype: 'success',
    is_error: false,
    session_id,
    num_turns: 6,
    total_cost_usd: cost,
    modelUsage,
  });
}

createInterface({ input: process.stdin }).on('line', (line) => {
  const { type, request_id } = JSON.parse(line);
  if (type === 'user') work(habits[effort]);
  else emit({ type: 'control_response', response: { request_id, response: ANSWERS[request_id] } });
});
