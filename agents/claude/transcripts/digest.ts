import { trackBlocks, type Block } from './blocks.ts';
import type { Reading, TranscriptRecord } from './record.ts';

/** What is kept of one transcript. It holds no prompt and no reply. Times are in milliseconds. */
export interface Digest {
  began: number | null;
  ended: number | null;
  cwd: string | null;
  /** Turns and messages point into this list, which keeps the index small. */
  settings: Setting[];
  turns: Turn[];
  messages: [id: string, at: number, setting: number][];
  /** Of skills, agents and servers. */
  calls: [id: string, at: number, call: string][];
  /** Each stop that hooks blocked, and each other block, is one group. */
  blocks: Block[][];
  unreadable_lines: number;
  unknown_records: number;
}

export interface Setting {
  session: string;
  subagent: boolean;
  model: string | null;
  effort: string | null;
  version: string | null;
}

/** `blocked` is the group of blocks that made this an extra turn, or -1. A `sideCall` adds tokens to its turn. */
export type Turn = [
  id: string,
  at: number,
  setting: number,
  blocked: number,
  input: number,
  cacheWrite: number,
  cacheRead: number,
  output: number,
  /** The part of `cacheWrite` that is kept for an hour, at a higher price. */
  longCacheWrite: number,
  sideCall?: true,
];

/** The output count grows while a reply streams, so the largest is the final one. */
export function withFinalUsage(first: Turn, later: Turn): Turn {
  const [, , , , ...usage] = later;
  return later[7] < first[7] ? first : [first[0], first[1], first[2], first[3], ...usage];
}

/** Folds the records of one transcript, in order. `fallbackSession` names rows that name no session. */
export function digestRecords(records: Iterable<Reading>, fallbackSession: string): Digest {
  const digest = emptyDigest();
  const turns = new Map<string, Turn>();
  const settingOf = settingTable(digest.settings, fallbackSession);
  const blocks = trackBlocks(digest.blocks);
  const waiting: { id: string; at: number; record: TranscriptRecord }[] = [];
  let last: Reply | undefined;
  let unnamed = 0;
  const addTurn = (turn: Turn) => {
    const first = turns.get(turn[0]);
    turns.set(turn[0], first ? withFinalUsage(first, turn) : turn);
  };
  // A message takes the model and effort of the reply to it.
  const settleMessages = () => {
    for (const { id, at, record } of waiting.splice(0))
      digest.messages.push([id, at, settingOf(record, last)]);
  };

  for (const record of records) {
    if (typeof record === 'string') {
      digest[record === 'unknown' ? 'unknown_records' : 'unreadable_lines'] += 1;
      continue;
    }
    const at = Date.parse(record.timestamp ?? '');
    if (Number.isNaN(at)) {
      if (['reply', 'message', 'block'].includes(record.kind)) digest.unknown_records += 1;
      continue;
    }
    digest.began ??= at;
    digest.ended = Math.max(at, digest.ended ?? at);
    digest.cwd ??= record.cwd ?? null;
    for (const [id, call] of record.calls ?? []) digest.calls.push([id, at, call]);

    if (record.kind === 'reply') {
      const blocked = blocks.causeOfReply();
      addTurn([record.id, at, settingOf(record, record), blocked, ...tokensOf(record.usage)]);
      record.sideCalls.forEach((call, n) => {
        // The row's effort is that of its own model.
        const setting = settingOf(record, call.model ? { model: call.model, effort: undefined } : record);
        addTurn([`${record.id} ${n}`, at, setting, blocked, ...tokensOf(call), true]);
      });
      last = record;
      settleMessages();
    } else {
      const id = record.uuid ?? `${fallbackSession} ${at} ${(unnamed += 1)}`;
      if (record.kind === 'message') waiting.push({ id, at, record });
      blocks.see(record, () => ({ id, at, setting: settingOf(record, last) }));
    }
  }
  settleMessages();
  return { ...digest, turns: [...turns.values()] };
}

type Reply = Extract<TranscriptRecord, { kind: 'reply' }>;

function tokensOf(usage: Reply['usage']): [number, number, number, number, number] {
  return [
    usage.input_tokens ?? 0,
    usage.cache_creation_input_tokens ?? 0,
    usage.cache_read_input_tokens ?? 0,
    usage.output_tokens ?? 0,
    usage.cache_creation?.ephemeral_1h_input_tokens ?? 0,
  ];
}

function emptyDigest(): Digest {
  const lists = { settings: [], turns: [], messages: [], calls: [], blocks: [] };
  return { began: null, ended: null, cwd: null, ...lists, unreadable_lines: 0, unknown_records: 0 };
}

function settingTable(settings: Setting[], fallbackSession: string) {
  return (record: TranscriptRecord, reply: Pick<Reply, 'model' | 'effort'> | undefined): number => {
    const { sessionId: session = fallbackSession, isSidechain: subagent = false, version = null } = record;
    const { model = null, effort = null } = reply ?? {};
    const index = settings.findLastIndex(
      (known) =>
        known.session === session &&
        known.subagent === subagent &&
        known.model === model &&
        known.effort === effort &&
        known.version === version,
    );
    return index >= 0 ? index : settings.push({ session, subagent, model, effort, version }) - 1;
  };
}
