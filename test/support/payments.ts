import { readFileSync } from 'node:fs';
import { globSync } from 'tinyglobby';
import type { Script } from '../../agents/claude/rehearsal/scripted-api.ts';
import type { Run } from '../../host/run/run.ts';
import { effortOf } from './scripts.ts';
import type { User } from './user.ts';

/** Answers with `script`, and keeps the API's own account of which sessions were paid for, and how far. */
export function auditPayments(user: User, script: Script) {
  const sessions = new Map<string, { effort: string | undefined; answeredInFull: boolean }>();
  user.setScript(async (request) => {
    const session = sessions.get(request.session) ?? { effort: effortOf(request), answeredInFull: false };
    sessions.set(request.session, session);
    const reply = await script(request);
    session.answeredInFull = !reply.tools;
    return reply;
  });
  return {
    /** A trial is finished once its client has reported success. A kill can fall between the last reply and that report. */
    settle(runs: Run[]) {
      const reported = runs.flatMap(successfulSessions);
      const counted = runs.flatMap((run) => run.results()?.trials.map(({ session_id }) => session_id) ?? []);
      const repeated = [...sessions].filter(([id]) => !counted.includes(id));
      const unreported = repeated.filter(([id]) => !reported.includes(id));
      return {
        paidTwice: repeated.filter(([id]) => reported.includes(id)).map(([, { effort }]) => effort),
        cutShort: {
          attempts: unreported.length,
          atTheLastReply: unreported.filter(([, { answeredInFull }]) => answeredInFull).length,
        },
      };
    },
  };
}

function successfulSessions(run: Run): string[] {
  return globSync('raw/*.stream.jsonl', { cwd: run.path(), absolute: true })
    .flatMap((file) => readFileSync(file, 'utf8').split('\n'))
    .filter((line) => line.includes('"type":"result"') && line.includes('"is_error":false'))
    .flatMap((line) => /"session_id":"(.+?)"/.exec(line)?.[1] ?? []);
}
