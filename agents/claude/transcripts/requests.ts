import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { glob } from 'tinyglobby';
import { errorCode } from '../../../core/errors.ts';
import type { SoughtCommit } from '../../../core/tasks/making/request.ts';
import { claudeConfigDir } from '../paths.ts';
import { requestFinder } from './commit-requests.ts';
import { readLines } from './records.ts';
import { skimEvents, type SessionEvent } from './session-events.ts';

/**
 * What the user typed to have each commit made, by its id. Every project's sessions are read, since one may have
 * begun above the repository, in a worktree of it, or before it was moved.
 */
export async function findRequests(
  commits: SoughtCommit[],
  repositoryRoot: string,
  signal?: AbortSignal,
): Promise<Map<string, string[]>> {
  const root = join(claudeConfigDir(), 'projects');
  const sessions = new Map<string, { own: string[]; delegated: string[] }>();
  for (const file of (await glob('*/**/*.jsonl', { cwd: root, dot: true })).sort()) {
    // A subagent's transcript lies in a folder that is named as its session's file is.
    const [folder, name = '', ...below] = file.split('/');
    const key = `${folder}/${name.replace(/\.jsonl$/, '')}`;
    const session = sessions.get(key) ?? { own: [], delegated: [] };
    sessions.set(key, session);
    (below.length > 0 ? session.delegated : session.own).push(join(root, file));
  }
  const finder = requestFinder(commits, repositoryRoot);
  for (const { own, delegated } of commits.length > 0 ? sessions.values() : []) {
    finder.addSession(eventsOf(own), eventsOf(delegated));
    await setImmediate(undefined, { signal });
  }
  return finder.requests();
}

function* eventsOf(transcripts: string[]): Generator<SessionEvent> {
  for (const transcript of transcripts) {
    try {
      for (const events of readLines(transcript, skimEvents)) yield* events;
    } catch (error) {
      // The client deletes old transcripts as it goes. Without one, a commit still has its message.
      if (errorCode(error) === undefined) throw error;
    }
  }
}
