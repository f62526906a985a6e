// `codex app-server`: JSON-RPC in lines, on standard input and output.
import * as z from 'zod';
import { ExplainedError } from '../../core/errors.ts';
import { lineSplitter } from '../../host/system/lines.ts';
import { startGuarded } from '../../host/system/process.ts';
import manifest from '../../package.json' with { type: 'json' };

/** They may change the route, so they pass through and are recorded by name. */
export const PASSED_THROUGH = [
  'HTTPS_PROXY',
  'https_proxy',
  'NO_PROXY',
  'no_proxy',
  'SSL_CERT_FILE',
  'SSL_CERT_DIR',
  'CODEX_CA_CERTIFICATE',
];

export interface Invocation {
  command: string[];
  cwd: string;
  env: Record<string, string>;
}

/** A request's id is its method, so that a stored stream says what each answer is to. */
const Message = z.object({
  id: z.union([z.string(), z.number()]).optional(),
  method: z.string().optional(),
  params: z.unknown().optional(),
  result: z.unknown().optional(),
  error: z.object({ message: z.string() }).optional(),
});
export type Message = z.infer<typeof Message>;

export function parseMessage(line: string): Message | undefined {
  try {
    return Message.safeParse(JSON.parse(line)).data;
  } catch {
    return undefined;
  }
}

/** Codex answered a request with an error, or in a form that this release cannot read. */
export class Refused extends ExplainedError {
  constructor(method: string, words: string) {
    super({
      problem: `Codex refused ${method}: ${words.replace(/\s+/g, ' ').trim().slice(0, 400)}`,
      remedy:
        'Check that `codex` works here by itself, and run `calibrate doctor`. A newer Codex may need a newer effort-calibrator.',
    });
  }
}

/** The process ended, or was ended, before it answered. */
export class Gone extends ExplainedError {
  constructor(method: string, stderr: string) {
    super({
      problem:
        `Codex did not answer ${method}. ${stderr.trim().split('\n').slice(-3).join(' ').slice(-400)}`.trim(),
      remedy: 'Check that `codex` works here by itself, and run `calibrate doctor`.',
    });
  }
}

interface Listeners {
  /** Gets the output before it is acted on. */
  onOutput?: (stream: 'stdout' | 'stderr', chunk: Buffer) => void;
  onMessage?: (message: Message) => void;
  /** Answers a request of Codex's own. Any that it does not answer is refused. */
  answer?: (method: string) => Promise<object> | undefined;
  /** Whether a model's commands may leave processes behind. */
  sweep?: boolean;
}

/** Each repeats what another event says. */
const UNWANTED = ['turn/diff/updated', 'item/commandExecution/outputDelta', 'thread/status/changed'];

export type AppServer = ReturnType<typeof startAppServer>;

export function startAppServer({ command, cwd, env }: Invocation, listeners: Listeners = {}) {
  const child = startGuarded(command, {
    cwd,
    env: { ...env, NO_COLOR: '1' },
    sweep: listeners.sweep ?? false,
  });
  const send = (message: object) => void child.stdin.write(`${JSON.stringify(message)}\n`);
  const waiting = new Map<unknown, (answer: Message) => void>();
  const lines = lineSplitter((line) => {
    const message = parseMessage(line);
    if (!message) return;
    listeners.onMessage?.(message);
    const { id, method } = message;
    if (id === undefined) return;
    if (!method) return waiting.get(id)?.(message);
    const refuse = () => send({ id, error: { code: -32601, message: 'Nobody is there to answer.' } });
    const answer = listeners.answer?.(method);
    if (answer) answer.then((result) => send({ id, result }), refuse);
    else refuse();
  });
  let stderr = '';
  child.stdout.on('data', (chunk: Buffer) => {
    listeners.onOutput?.('stdout', chunk);
    lines.push(chunk);
  });
  child.stderr.on('data', (chunk: Buffer) => {
    listeners.onOutput?.('stderr', chunk);
    stderr = (stderr + chunk.toString()).slice(-4000);
  });
  let ending: Promise<void> | undefined;
  /** Ends Codex and all that it started. Always call it. */
  const end = () => (ending ??= child.end());
  // Its last words are read before anyone hears that it has gone.
  const gone = child.exited.then(end);

  async function call<Schema extends z.ZodType>(method: string, params: object | undefined, schema: Schema) {
    const answered = new Promise<Message>((resolve) => waiting.set(method, resolve));
    send({ id: method, method, params });
    const answer = await Promise.race([answered, gone]);
    if (!answer) throw new Gone(method, stderr);
    if (answer.error) throw new Refused(method, answer.error.message);
    const parsed = schema.safeParse(answer.result);
    if (!parsed.success)
      throw new Refused(method, `its answer is not as expected. ${z.prettifyError(parsed.error)}`);
    return parsed.data;
  }

  async function initialize(): Promise<void> {
    const clientInfo = { name: manifest.name, version: manifest.version };
    const capabilities = { experimentalApi: true, optOutNotificationMethods: UNWANTED };
    await call('initialize', { clientInfo, capabilities }, z.unknown());
    send({ method: 'initialized' });
  }

  return { call, initialize, gone, end };
}

const PATIENCE_MS = 120_000;

/** Starts Codex to ask it some questions, and ends it. */
export async function askCodex<Result>(
  invocation: Invocation,
  ask: (server: AppServer) => Promise<Result>,
): Promise<Result> {
  const server = startAppServer(invocation);
  const timer = setTimeout(() => void server.end(), PATIENCE_MS);
  try {
    await server.initialize();
    return await ask(server);
  } finally {
    clearTimeout(timer);
    await server.end();
  }
}

const Settings = z.record(z.string(), z.unknown());

/** The answer to `config/read`: the settings in force, and each file or flag that they came from. */
export const Config = z.object({
  config: Settings,
  layers: z
    .array(
      z.object({
        name: z.object({
          type: z.string(),
          file: z.string().optional(),
          dotCodexFolder: z.string().optional(),
        }),
        config: Settings,
        disabledReason: z.string().nullish(),
      }),
    )
    .default([]),
});
export type Config = z.infer<typeof Config>;

export const listModels = async (server: AppServer) => {
  const Model = z.object({
    model: z.string(),
    isDefault: z.boolean(),
    defaultReasoningEffort: z.string(),
    supportedReasoningEfforts: z.array(z.object({ reasoningEffort: z.string() })),
  });
  return (await server.call('model/list', { includeHidden: true }, z.object({ data: z.array(Model) }))).data;
};

export const listSkills = async (server: AppServer, cwd: string) => {
  const Skill = z.object({
    name: z.string(),

    path: z.string(),
    scope: z.string(),
    enabled: z.boolean(),
  });
  const Listed = z.object({ data: z.array(z.object({ skills: z.array(Skill) })) });
  return (await server.call('skills/list', { cwds: [cwd] }, Listed)).data.flatMap(({ skills }) => skills);
};
