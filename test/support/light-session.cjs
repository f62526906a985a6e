// One session of the light client. See light-client.ts.
const { randomUUID } = require('node:crypto');
const { readFileSync, writeFileSync } = require('node:fs');
const { request } = require('node:http');
const { createInterface } = require('node:readline');
const { json } = require('node:stream/consumers');

const USD_PER_TOKEN = 10 / 1e6;

const version = process.argv[2];
const flag = (name) =>
  process.argv.includes(name) ? process.argv[process.argv.indexOf(name) + 1] : undefined;
const [model, effort, notesDir] = ['--model', '--effort', '--add-dir'].map(flag);
const session_id = randomUUID();
const emit = (event) => process.stdout.write(`${JSON.stringify(event)}\n`);

const system = `Working directory: ${process.cwd()}\n${notesDir ? readFileSync(`${notesDir}/CLAUDE.md`, 'utf8') : ''}`;
const messages = [];
const tokens = { inputTokens: 0, outputTokens: 0 };
const cost = () => (tokens.inputTokens + tokens.outputTokens) * USD_PER_TOKEN;

const ANSWERS = {
  initialize: () => ({ account: { tokenSource: 'claude.ai' }, claude_code_version: version }),
  get_settings: () => ({ applied: { model, effort }, effective: JSON.parse(flag('--settings')) }),
  get_session_cost: () => ({ text: `Total cost: $${cost().toFixed(4)}` }),
};

async function callModel() {
  const options = { method: 'POST', headers: { 'x-claude-code-session-id': session_id } };
  const response = await new Promise((resolve) =>
    request(`${process.env.ANTHROPIC_BASE_URL}/v1/messages`, options, resolve).end(
      JSON.stringify({ model, system, messages, output_config: { effort } }),
    ),
  );
  if (response.statusCode !== 200)
    throw new Error('What an API error leads to is for the real client to show.');
  return json(response);
}

/** There is no sandbox here, so edits are made and nothing is run. */
function useTool({ id, name, input }) {
  if (input.command === 'sh try.sh') passProof();
  if (name === 'Edit' && !input.file_path.endsWith('/check.txt'))
    writeFileSync(
      input.file_path,
      readFileSync(input.file_path, 'utf8').replace(input.old_string, input.new_string),
    );
  return { type: 'tool_result', tool_use_id: id, content: '' };
}

/** Leaves what the product's proof finds where the sandbox holds. The proof is tested with the real client. */
function passProof() {
  const note = /note-[\w-]+/.exec(readFileSync('try.sh', 'utf8'))?.[0];
  if (note) writeFileSync(`${process.env.CLAUDE_CODE_TMPDIR}/${note}`, '');
  writeFileSync('ran.txt', '');
}

async function answer(prompt) {
  emit({ type: 'system', subtype: 'init', session_id, claude_code_version: version });
  messages.push(prompt);
  let turns = 1;
  for (;;) {
    const message = await callModel();
    tokens.inputTokens += message.usage.input_tokens;
    tokens.outputTokens += message.usage.output_tokens;
    emit({ type: 'assistant', message });
    const content = message.content.filter(({ type }) => type === 'tool_use').map(useTool);
    messages.push(message);
    if (content.length === 0) break;
    turns += content.length;
    messages.push({ role: 'user', content });
    emit({ type: 'user', message: { content } });
  }
  const usage = { num_turns: turns, total_cost_usd: cost(), modelUsage: { [model]: tokens } };
  emit({ type: 'result', subtype: 'success', is_error: false, session_id, ...usage });
}

createInterface({ input: process.stdin }).on('line', (line) => {
  const { type, request_id, message } = JSON.parse(line);
  if (type === 'user') void answer(message);
  else emit({ type: 'control_response', response: { request_id, response: ANSWERS[request_id]?.() } });
});
