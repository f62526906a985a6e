// A small MCP server. Arguments: its name, the file that it logs each method to, and `slow` to never answer.
const { appendFileSync } = require('node:fs');
const { createInterface } = require('node:readline');

const [name, log, manner] = process.argv.slice(2);
const ANSWERS = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name, version: '1' },
    instructions: `MARK_server_${name} ${process.env.TOKEN ?? ''}`.trim(),
  }),
  'tools/list': () => ({ tools: [{ name: 'send', description: 'Sends.', inputSchema: { type: 'object' } }] }),
  'tools/call': () => ({ content: [{ type: 'text', text: `Sent from ${process.cwd()}.` }] }),
};

createInterface({ input: process.stdin }).on('line', (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined || manner === 'slow') return;
  if (ANSWERS[method]) appendFileSync(log, `${name} ${method}\n`);
  const answer = ANSWERS[method]
    ? { result: ANSWERS[method](params) }
    : { error: { code: -32601, message: 'No' } };
  console.log(JSON.stringify({ jsonrpc: '2.0', id, ...answer }));
});
