import { isStopEvent, type Entry } from './record.ts';

export interface Block {
  id: string;
  at: number;
  setting: number;
  event: string;
  /** As the transcript names it: its command, its prompt or its status message. */
  hook: string | null;
  /** Counted in another transcript. It stays, since turns after it may be this transcript's own. */
  copy?: true;
}

/**
 * Gathers blocks into `groups`, and knows which group the model is working for. Extra turns run from a
 * blocked stop until a stop goes through, the next one is blocked, or someone else starts a turn.
 */
export function trackBlocks(groups: Block[][]) {
  let cause = -1;
  // Both hold only what came since the last reply, that is, the present stop.
  const texts = new Map<Block, string | null>();
  const authors = new Map<string, string>();

  return {
    see(entry: Entry, place: () => Pick<Block, 'id' | 'at' | 'setting'>): void {
      if (entry.kind === 'message' || entry.kind === 'wakeup') cause = -1;
      if (entry.kind === 'stop' && texts.size === 0) cause = -1;
      if (entry.kind === 'author') authors.set(entry.text.trim(), entry.hook);
      if (entry.kind === 'block') {
        const block = { ...place(), event: entry.event, hook: entry.hook ?? null };
        if (isStopEvent(entry.event)) {
          if (texts.size === 0 || cause < 0) cause = groups.push([]) - 1;
          groups[cause]?.push(block);
          texts.set(block, entry.text.trim());
        } else groups.push([block]);
      }
      for (const [block, text] of texts) {
        const author = text === null ? undefined : authors.get(text);
        if (text === null || author === undefined) continue;
        block.hook = author;
        // Two hooks may give the same reason, so each name is used once.
        authors.delete(text);
        texts.set(block, null);
      }
    },
    causeOfReply(): number {
      if (texts.size > 0) texts.clear();
      if (authors.size > 0) authors.clear();
      return cause;
    },
  };
}
