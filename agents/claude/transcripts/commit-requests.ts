import { posix } from 'node:path';
import { isRequest, tellingWords, type SoughtCommit } from '../../../core/tasks/making/request.ts';
import type { SessionEvent } from './session-events.ts';

const MAX_AGE_MS = 14 * 86_400_000;
/** Git keeps whole seconds, and an edit in the command that commits is stamped before it. */
const SLACK_MS = 2000;
/** A shorter line, such as `} else {`, could be from any edit. */
const MIN_LINE_LENGTH = 8;
/** The requests must account for this much of a commit. The rest may be a formatter's work, or the user's own. */
const MIN_SHARE = 0.5;

/** What one turn, from a message of the user to the next, did towards one commit. */
interface Contribution {
  at: number;
  requests: { at: number; text: string }[];
  /** As "path line". */
  lines: Set<string>;
  /** Only where the session is known to have made the commit. */
  paths: Set<string>;
}

interface Turn {
  at: number;
  texts: string[];
  hasEdits: boolean;
  wasInterrupted: boolean;
  commits: string[];
  touched: Map<SoughtCommit, Pick<Contribution, 'lines' | 'paths'>>;
}

/** Is given sessions one by one, and keeps of each only the requests that led to one of `commits`. */
export function requestFinder(commits: SoughtCommit[], root: string) {
  const files = new Map<string, { commit: SoughtCommit; path: string; lines: Set<string> }[]>();
  for (const commit of commits)
    for (const [path, lines] of commit.added) {
      const name = posix.basename(path);
      files.set(name, [...(files.get(name) ?? []), { commit, path, lines: new Set(tellingLines(lines)) }]);
    }
  const found = new Map<SoughtCommit, Contribution[]>();

  function noteEdit(turn: Turn, { target, byShell, lines, at }: SessionEvent & { kind: 'edit' }): void {
    turn.hasEdits ||= !byShell && !target.includes('/.claude/plans/');
    const names = byShell ? new Set(target.match(/[\w.-]+\.\w+/g)) : [posix.basename(target)];
    for (const file of [...names].flatMap((name) => files.get(name) ?? [])) {
      const { commit, path } = file;
      if (at > commit.committedAt + SLACK_MS || at < commit.authoredAt - MAX_AGE_MS) continue;
      // By the path's end, since the session may have worked in another worktree or clone.
      if (!byShell && !`/${target}`.normalize().endsWith(`/${path.normalize()}`)) continue;
      const touched = turn.touched.get(commit) ?? { lines: new Set(), paths: new Set() };
      turn.touched.set(commit, touched);
      touched.paths.add(path);
      for (const line of lines) if (file.lines.has(line)) touched.lines.add(`${path} ${line}`);
    }
  }

  return {
    /** `delegated` are the events of the session's subagents, whose edits count for the turn in which they fall. */
    addSession(own: Iterable<SessionEvent>, delegated: Iterable<SessionEvent>): void {
      const turns: Turn[] = [];
      const note = (turn: Turn | undefined, event: SessionEvent) => {
        if (turn && event.kind === 'edit') noteEdit(turn, event);
        if (event.kind === 'commit') turn?.commits.push(event.id);
      };
      for (const event of own) {
        const turn = turns.at(-1);
        if (event.kind === 'typed') {
          // The workspace lies elsewhere, and the path may hold the user's name.
          const text = event.text.replaceAll(`${root}/`, '').replaceAll(`${event.cwd ?? root}/`, '');
          if (event.joinsTurn && turn) turn.texts.push(text);
          else turns.push(newTurn(event.at, text));
        } else if (event.kind === 'interrupted' && turn) turn.wasInterrupted = true;
        else note(turn, event);
      }
      for (const event of delegated)
        note(
          turns.findLast(({ at }) => at <= event.at),
          event,
        );

      for (const [index, turn] of turns.entries())
        for (const [commit, { lines, paths }] of turn.touched) {
          const nextCommits = turns.slice(index).find((later) => later.commits.length > 0)?.commits ?? [];
          const isMadeHere = nextCommits.some((id) => commit.id.startsWith(id));
          const requests = requestsBehind(turns, index, commit);
          if (requests.length === 0 || (lines.size === 0 && !isMadeHere)) continue;
          const contribution = {
            at: turn.at,
            requests,
            lines,
            paths: isMadeHere ? paths : new Set<string>(),
          };
          found.set(commit, [...(found.get(commit) ?? []), contribution]);
        }
    },

    /** For each commit that they account for, the requests in the order in which they were typed. */
    requests(): Map<string, string[]> {
      const requests = new Map<string, string[]>();
      for (const [commit, all] of found) {
        // An earlier turn that wrote a whole file may hold some of the same lines.
        const recent = all.filter(({ at }) => at >= commit.parentAuthoredAt);
        const chosen = [recent, all].find((each) => accountsFor(each, commit));
        const typed = chosen?.flatMap((each) => each.requests).sort((a, b) => a.at - b.at);
        // A forked session repeats the one that it came from.
        if (typed) requests.set(commit.id, [...new Set(typed.map(({ text }) => text))]);
      }
      return requests;
    },
  };
}

function newTurn(at: number, text: string): Turn {
  return { at, texts: [text], hasEdits: false, wasInterrupted: false, commits: [], touched: new Map() };
}

function tellingLines(lines: string[]): string[] {
  return lines.map((line) => line.trim()).filter((line) => line.length >= MIN_LINE_LENGTH);
}

const REPLY =
  /^(y(es|eah|ep)|no(pe)?|ok(ay)?|sure|good|great|right|go|do (it|that)|also|and|but|actually|instead|option|the (first|second|latter|former))\b/i;
/** How many turns of talk may lie between a request and the edits that answer it. */
const MAX_TALK = 4;

/** A turn's own words, and those before it for as long as it only carries on from them. */
function requestsBehind(turns: Turn[], index: number, commit: SoughtCommit): Contribution['requests'] {
  const requests: Contribution['requests'] = [];
  for (const [back, turn] of turns
    .slice(Math.max(0, index - MAX_TALK), index + 1)
    .reverse()
    .entries()) {
    const isOtherWork = turn.commits.length > 0 || (turn.hasEdits && !turn.touched.has(commit));
    if (back > 0 && isOtherWork) break;
    requests.unshift(...turn.texts.filter(isRequest).map((text) => ({ at: turn.at, text })));
    const [opening = ''] = turn.texts;
    const standsAlone = tellingWords(opening).size >= 3 && !REPLY.test(opening);
    if (standsAlone && !turns[index - back - 1]?.wasInterrupted) break;
  }
  return requests;
}

function accountsFor(contributions: Contribution[], { added }: SoughtCommit): boolean {
  let [total, explained] = [0, 0];
  for (const [path, lines] of added) {
    const isTouched = contributions.some(({ paths }) => paths.has(path));
    const telling = new Set(tellingLines(lines));
    // A file that only loses lines still counts for one.
    for (const line of telling.size > 0 ? telling : ['']) {
      total++;
      if (isTouched || contributions.some((each) => each.lines.has(`${path} ${line}`))) explained++;
    }
  }
  return explained > 0 && explained >= MIN_SHARE * total;
}
