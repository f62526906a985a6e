import {
  inOrder,
  type ApiRequest,
  type Reply,
  type Script,
} from '../../agents/claude/rehearsal/scripted-api.ts';

export const bash = (command: string) => ({ name: 'Bash', input: { command } });
export const CHECK = bash('"$BENCHMARK_PYTHON" check_invoice.py');
export const DONE: Reply = { text: 'The check passes.' };

export const effortOf = ({ body }: ApiRequest) => body.output_config?.effort;

/** The client tells the model its working directory. */
export function workspaceOf({ body }: ApiRequest): string {
  return /working directory: (.+?)\\n/i.exec(JSON.stringify([body.system, body.messages]))?.[1] ?? '.';
}

/** Four requests and six tool calls that mend the invoice task. */
export function invoiceRepair(request: ApiRequest): Reply[] {
  const file_path = `${workspaceOf(request)}/invoice.py`;
  const edit = (old_string: string, new_string: string) => ({
    name: 'Edit',
    input: { file_path, old_string, new_string },
  });
  return [
    { tools: [CHECK, { name: 'Read', input: { file_path } }] },
    {
      tools: [
        edit('subtotal_cents < -1000', 'subtotal_cents < 0'),
        edit('subtotal_cents > 5000', 'subtotal_cents >= 5000'),
        edit('if subtotal_cents >= 10000', 'if discounted_subtotal >= 10000'),
      ],
    },
    { tools: [CHECK] },
    DONE,
  ];
}

export const repairs: Script = (request) => inOrder(invoiceRepair(request))(request);

/** Repairs at high effort, and follows `medium` at medium. */
export function atMedium(medium: Script): Script {
  return (request) => (effortOf(request) === 'medium' ? medium(request) : repairs(request));
}

/** A reply that never comes. */
export const silence = () => new Promise<Reply>(() => {});

/** Response headers that report the state of the plan, such as `{ status: 'rejected' }`. */
export function planHeaders(state: Record<string, string | number>): Record<string, string> {
  return Object.fromEntries(
    Object.entries(state).map(([name, value]) => [`anthropic-ratelimit-unified-${name}`, String(value)]),
  );
}

/** An experiment file: high against medium on `invoice`, for at most this many pairs. */
export const studyOfPairs = (pairs: number) => `rule: study
baseline: { name: high, effort: high }
candidates: [{ name: medium, effort: medium }]
tasks: [invoice]
min_tasks: 1
limits: { max_pairs: ${pairs} }
`;
