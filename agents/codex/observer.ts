// What Codex's events say: of a trial's use, and of what the model did.
import { parse } from 'shell-quote';
import * as z from 'zod';
import { ListPrices } from '../../core/experiment/arm.ts';
import { Usage, type Exchange, type ModelStep } from '../../core/run/trial.ts';
import { abridged } from '../../core/text.ts';
import { Limit } from './allowance.ts';
import type { Message } from './app-server.ts';
import { costUsd, type Tokens } from './prices.ts';

const count = z.number().int().nonnegative();
const text = z.string().nullish().catch(null);

export const Thread = z.object({
  thread: z.object({ id: z.string(), cliVersion: z.string() }),
  model: z.string(),
  modelProvider: z.string(),
  reasoningEffort: z.string().nullish(),
  serviceTier: z.string().nullish(),
  approvalPolicy: z.unknown(),
  activePermissionProfile: z.object({ id: z.string() }).nullish(),
  cwd: z.string(),
});
export type Thread = z.infer<typeof Thread>;

const Item = z.object({
  type: z.string(),
  id: z.string(),
  text,
  summary: z.array(z.string()).catch([]),
  command: text,
  aggregatedOutput: text,
  status: text,
  path: text,
  changes: z.array(z.object({ path: z.string(), diff: z.string() })).catch([]),
});
type Item = z.infer<typeof Item>;

const Failure = z.object({ message: z.string(), codexErrorInfo: z.unknown().optional() });
export type Failure = z.infer<typeof Failure>;

const Totals = z.object({
  totalTokens: count,
  inputTokens: count,
  cachedInputTokens: count,
  cacheWriteInputTokens: count.default(0),
  outputTokens: count,
});
const NO_TOKENS = {
  totalTokens: 0,
  inputTokens: 0,
  cachedInputTokens: 0,
  cacheWriteInputTokens: 0,
  outputTokens: 0,
};

const notification = <Method extends string, Shape extends z.ZodRawShape>(methods: Method[], shape: Shape) =>
  z.object({ method: z.literal(methods), params: z.object(shape) });

const Notification = z.discriminatedUnion('method', [
  notification(['item/started', 'item/completed'], { item: Item }),
  notification(['thread/tokenUsage/updated'], { tokenUsage: z.object({ total: Totals }) }),
  notification(['account/rateLimits/updated'], { rateLimits: Limit }),
  notification(['model/rerouted'], { toModel: z.string() }),
  notification(['error'], { error: Failure }),
  notification(['turn/completed'], { turn: z.object({ status: z.string(), error: Failure.nullish() }) }),
]);
export type Notification = z.infer<typeof Notification>;

const WORDS = ['agentMessage', 'reasoning', 'plan'];
const isToolCall = ({ type }: Item) => ![...WORDS, 'userMessage', 'contextCompaction'].includes(type);

/** Of each text. It keeps the memory for one trial small, whatever its commands printed. */
const MAX_CHARACTERS = 8000;

type Call = Extract<ModelStep, { kind: 'call' }>;

/** Folds Codex's output into what a trial needs. It keeps no text unless asked, so its memory is flat. */
export class Observer {
  thread: Thread | undefined;
  /** One for each user message whose turn has ended. */
  readonly turns: { status: string; error?: Failure | null | undefined }[] = [];
  lastTurnLine = '';
  /** The model that answered in place of the one asked for. */
  reroutedTo: string | undefined;
  /** The latest of each of the plan's limits that came with a reply. */
  readonly limits = new Map<unknown, Limit>();
  /** Replies whose tokens are counted. That happens once their commands have finished. */
  replies = 0;
  /** Whether the last of those ended with a message and called no tool, as a turn's last does. */
  mayBeDone = false;
  /** Null without prices. */
  costUsd: number | null;
  dearestReplyUsd = 0;
  /** Whether the model has begun a reply since the last trouble with the API. */
  isApiAnswering = false;
  readonly steps: ModelStep[] = [];
  readonly exchanges: Exchange[] = [];
  private readonly open = new Map<string, Item['type']>();
  private readonly openCalls = new Map<string, Call>();
  private readonly skillsRead: Record<string, number> = {};
  private total = NO_TOKENS;
  private reply: { hasMessage: boolean; hasToolCall: boolean } | undefined;
  private readonly prices: ListPrices | null | undefined;
  private readonly keepsText: boolean;

  constructor(prices?: ListPrices | null, { keepText = false } = {}) {
    this.prices = prices;
    this.costUsd = prices ? 0 : null;
    this.keepsText = keepText;
  }

  /** A reply that has begun counts, though its tokens may never be reported. */
  get modelCalls(): number {
    return this.replies + Number(this.reply !== undefined);
  }

  isAt(type: 'commandExecution' | 'reasoning'): boolean {
    return [...this.open.values()].includes(type);
  }

  observe(message: Message | undefined): Notification | undefined {
    if (message?.id === 'thread/start') this.thread = Thread.safeParse(message.result).data;
    const event = message?.method ? Notification.safeParse(message).data : undefined;
    switch (event?.method) {
      case 'item/started':
      case 'item/completed':
        this.observeItem(event.params.item, event.method === 'item/completed');
        break;
      case 'thread/tokenUsage/updated':
        this.observeTokens(event.params.tokenUsage.total);
        break;
      case 'account/rateLimits/updated':
        this.limits.set(event.params.rateLimits.limitId, event.params.rateLimits);
        break;
      case 'model/rerouted':
        this.reroutedTo = event.params.toModel;
        this.keep('notice', `${this.reroutedTo} answered in place of ${this.thread?.model}.`);
        break;
      case 'error':
        this.isApiAnswering = false;
        this.keep('notice', event.params.error.message);
        break;
      case 'turn/completed':
        if (this.keepsText) this.exchange();
        this.turns.push(event.params.turn);
        this.lastTurnLine = JSON.stringify(message);
        this.open.clear();
        break;
      case undefined:
    }
    return event;
  }

  usage(wallClockMs: number | null): Usage {
    const { thread, modelCalls, costUsd } = this;
    const isReported = this.replies > 0 || modelCalls === 0;
    return {
      turns: modelCalls,
      model_calls: modelCalls,
      total_tokens: isReported ? this.total.totalTokens : null,
      cost_estimate_usd: isReported && costUsd !== null ? Number(costUsd.toFixed(9)) : null,
      wall_clock_minutes: wallClockMs === null ? null : Number((wallClockMs / 60_000).toFixed(3)),
      session_id: thread?.thread.id ?? null,
      models_used: thread && modelCalls > 0 ? [thread.model, this.reroutedTo ?? []].flat() : [],
      client_version: thread?.thread.cliVersion ?? null,
      ...(Object.keys(this.skillsRead).length > 0 && { calls: this.skillsRead }),
    };
  }

  /** A failure repeats the last reply's figures, so a reply is known by the growth of the total. */
  private observeTokens(total: typeof NO_TOKENS): void {
    const before = this.total;
    if (total.totalTokens <= before.totalTokens) return;
    this.total = total;
    this.replies++;
    this.mayBeDone = this.reply?.hasMessage === true && !this.reply.hasToolCall;
    this.reply = undefined;
    if (!this.prices) return;
    const grown = (key: keyof Tokens) => total[key] - before[key];
    const replyUsd = costUsd(
      {
        inputTokens: grown('inputTokens'),
        cachedInputTokens: grown('cachedInputTokens'),
        cacheWriteInputTokens: grown('cacheWriteInputTokens'),
        outputTokens: grown('outputTokens'),
      },
      this.prices,
    );
    this.costUsd = (this.costUsd ?? 0) + replyUsd;
    this.dearestReplyUsd = Math.max(this.dearestReplyUsd, replyUsd);
  }

  private observeItem(item: Item, isComplete: boolean): void {
    if (item.type === 'userMessage') return;
    if (isComplete) this.open.delete(item.id);
    else {
      this.open.set(item.id, item.type);
      this.isApiAnswering = true;
      this.reply ??= { hasMessage: false, hasToolCall: false };
      this.reply.hasMessage ||= item.type === 'agentMessage';
      this.reply.hasToolCall ||= isToolCall(item);
      // The model uses a skill by reading its file.
      for (const [, name] of item.command?.matchAll(/\/codex\/skills\/([\w-]+)\/SKILL\.md/g) ?? [])
        this.skillsRead[`skill ${name}`] = (this.skillsRead[`skill ${name}`] ?? 0) + 1;
    }
    if (!this.keepsText) return;
    if (isToolCall(item)) this.keepCall(item, isComplete);
    else if (isComplete && item.type === 'reasoning') this.keep('thought', item.summary.join('\n'));
    else if (isComplete && item.type === 'contextCompaction')
      this.keep('notice', 'The conversation was compacted.');
    else if (isComplete && item.text) {
      this.keep('message', item.text);
      this.exchange().texts.push(item.text);
    }
  }

  private exchange(): Exchange {
    return (this.exchanges[this.turns.length] ??= { texts: [], toolCalls: [] });
  }

  private keep(kind: 'message' | 'thought' | 'notice', words: string): void {
    if (this.keepsText && words)
      this.steps.push({ kind, subagent: false, text: abridged(words, MAX_CHARACTERS) });
  }

  private keepCall(item: Item, isComplete: boolean): void {
    let call = this.openCalls.get(item.id);
    if (!call) {
      const tool = { commandExecution: 'Shell', fileChange: 'Patch' }[item.type] ?? item.type;
      const inside = (path: string) => path.replace(`${this.thread?.cwd}/`, '');
      const command = item.command && typedCommand(item.command);
      const input =
        command ?? item.path ?? item.changes.map(({ path, diff }) => `${inside(path)}\n${diff}`).join('\n');
      call = {
        kind: 'call',
        subagent: false,
        tool,
        input: abridged(input, MAX_CHARACTERS),
        output: '',
        end: 'unanswered',
      };
      this.openCalls.set(item.id, call);
      this.steps.push(call);
      this.exchange().toolCalls.push({ name: tool, input: command ? { command } : {} });
    }
    if (!isComplete) return;
    call.output = abridged(item.aggregatedOutput ?? '', MAX_CHARACTERS);
    call.end = item.status === 'declined' ? 'denied' : item.status === 'failed' ? 'error' : 'done';
  }
}

/** What the model wrote, without the shell that Codex gives it to. */
function typedCommand(command: string): string {
  try {
    const [, flag, script, ...rest] = parse(command, (name) => `$${name}`);
    return flag === '-c' && typeof script === 'string' && rest.length === 0 ? script : command;
  } catch {
    return command;
  }
}
