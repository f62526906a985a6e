import type { Exchange, Usage } from '../../../core/run/trial.ts';
import { FAILED_HOOK } from '../../../core/setup/parts.ts';
import {
  callOf,
  parseEvent,
  spendsCredits,
  type ClientEvent,
  type RateLimit,
  type ResultEvent,
} from './events.ts';

/** Folds a client's stream into what a trial needs. It keeps no text unless asked, so its memory is flat. */
export class StreamObserver {
  readonly answers: Record<string, unknown> = {};
  /** One for each user message that was answered. */
  readonly results: ResultEvent[] = [];
  readonly modelsServed = new Set<string>();
  lastResultLine = '';
  sessionId: string | null = null;
  version: string | null = null;
  sandboxEnabled: boolean | undefined;
  /** An MCP server that the session began without. */
  missingServer: string | undefined;
  rateLimit: RateLimit | undefined;
  usedOverage = false;
  /** The client's name for the last API failure. */
  apiError: string | undefined;
  /** Whether the model has begun a reply since the last sign of trouble with the API. */
  apiAnswering = false;
  toolsRunning = 0;
  /** Whether the client says that it is in the middle of a turn. */
  working = false;
  /** Whether a background command may yet wake the model after its result. */
  mayWake = false;
  private backgroundCommands = 0;

  private readonly messageIds = new Set<string>();
  private readonly calls: Record<string, number> = {};
  private readonly kept: Exchange[] | undefined;

  constructor({ keepText = false } = {}) {
    this.kept = keepText ? [] : undefined;
  }

  get modelCalls(): number {
    return this.messageIds.size;
  }

  /** One for each message that was answered, in part or in whole. */
  get exchanges(): Exchange[] {
    const length = Math.max(this.results.length, this.kept?.length ?? 0);
    return Array.from({ length }, (_, index) => this.kept?.[index] ?? { texts: [], toolCalls: [] });
  }

  observe(line: string): ClientEvent | undefined {
    const event = parseEvent(line);
    switch (event?.type) {
      case 'control_response':
        this.answers[event.response.request_id] = event.response.response;
        break;
      case 'system':
        if (event.subtype === 'api_retry') this.apiAnswering = false;
        // With 2, a hook blocks on purpose.
        if (event.subtype === 'hook_response' && ![0, 2].includes(event.exit_code ?? 0))
          this.count(FAILED_HOOK);
        this.observeBackground(event);
        if (this.modelCalls === 0)
          this.missingServer ??= event.mcp_servers?.find(({ status }) => status !== 'connected')?.name;
        this.sessionId = event.session_id ?? this.sessionId;
        this.version = event.claude_code_version ?? this.version;
        this.sandboxEnabled = event.sandbox_enabled ?? this.sandboxEnabled;
        break;
      case 'stream_event':
        if (event.event.type === 'content_block_delta') this.apiAnswering = true;
        break;
      case 'assistant':
        this.observeAssistant(event);
        break;
      case 'user':
        this.toolsRunning -= event.message.content.filter(({ type }) => type === 'tool_result').length;
        break;
      case 'rate_limit_event':
        this.rateLimit = event.rate_limit_info;
        this.usedOverage ||= spendsCredits(event.rate_limit_info);
        break;
      case 'result':
        this.observeResult(event);
        this.lastResultLine = line;
        this.toolsRunning = 0;
        break;
      case undefined:
    }
    return event;
  }

  /** Tokens and cost are running totals, so the last result has them all; turns are per message. */
  usage(wallClockMs: number | null): Usage {
    const last = this.results.at(-1);
    const byModel = last?.modelUsage && Object.values(last.modelUsage);
    const sum = (values: (number | undefined)[]) =>
      values.includes(undefined) ? null : values.reduce((total: number, value) => total + (value ?? 0), 0);
    return {
      turns: last ? sum(this.results.map((result) => result.num_turns)) : null,
      model_calls: this.modelCalls,
      total_tokens: byModel ? sum(byModel.flatMap((tokens) => Object.values(tokens))) : null,
      cost_estimate_usd: last?.total_cost_usd ?? null,
      wall_clock_minutes: wallClockMs === null ? null : Number((wallClockMs / 60_000).toFixed(3)),
      session_id: last?.session_id ?? this.sessionId,
      models_used: [...new Set([...Object.keys(last?.modelUsage ?? {}), ...this.modelsServed])],
      client_version: this.version,
      ...(Object.keys(this.calls).length > 0 && { calls: this.calls }),
    };
  }

  private count(call: string): void {
    this.calls[call] = (this.calls[call] ?? 0) + 1;
  }

  private observeBackground({ subtype, state, tasks }: Extract<ClientEvent, { type: 'system' }>): void {
    if (subtype === 'background_tasks_changed') this.backgroundCommands = tasks?.length ?? 0;
    if (subtype === 'session_state_changed') this.working = state !== 'idle';
    if (this.backgroundCommands > 0) this.mayWake = true;
    else if (subtype === 'session_state_changed' && !this.working) this.mayWake = false;
  }

  /** A turn that a background command set off still belongs to the message before it. */
  private observeResult(result: ResultEvent): void {
    const earlier = result.origin?.kind === 'task-notification' ? this.results.pop() : undefined;
    if (!earlier) return void this.results.push(result);
    const index = this.results.length;
    const parts = this.kept?.splice(index) ?? [];
    if (this.kept)
      this.kept[index] = {
        texts: parts.flatMap(({ texts }) => texts),
        toolCalls: parts.flatMap(({ toolCalls }) => toolCalls),
      };
    this.results.push({ ...result, num_turns: (earlier.num_turns ?? 0) + (result.num_turns ?? 0) });
  }

  private observeAssistant({
    message,
    error,
    api_error_params,
    parent_tool_use_id,
  }: Extract<ClientEvent, { type: 'assistant' }>): void {
    if (message.model === '<synthetic>') {
      this.apiError = error;
      if (api_error_params) this.rateLimit = { ...this.rateLimit, ...api_error_params.rate_limit_info };
      return;
    }
    this.apiAnswering = true;
    this.messageIds.add(message.id);
    this.toolsRunning += message.content.filter(({ type }) => type === 'tool_use').length;
    for (const { name = '', input = {} } of message.content) {
      const call = callOf(name, input);
      if (call) this.count(call);
    }
    if (parent_tool_use_id) return;
    this.modelsServed.add(message.model);
    if (!this.kept) return;
    const exchange = (this.kept[this.results.length] ??= { texts: [], toolCalls: [] });
    for (const { type, text, name = '', input = {} } of message.content) {
      if (type === 'text' && text) exchange.texts.push(text);
      if (type === 'tool_use') exchange.toolCalls.push({ name, input });
    }
  }
}
