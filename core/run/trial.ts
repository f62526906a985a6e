import * as z from 'zod';

/** One arm's turn in one pair. Numbers start at 1, and follow the order in which a run's trials began. */
export const TrialSpec = z.object({
  number: z.number().int().positive(),
  /** Unique in the run, whatever the letter case; it names the trial's files. */
  label: z.string().regex(/^\w[\w.-]*$/),
  pair: z.number().int().positive(),
  arm: z.string(),
  task: z.string(),
  /** Sent one after another in one session. Without them the task's prompt is sent. */
  messages: z.array(z.string()).optional(),
});
export type TrialSpec = z.infer<typeof TrialSpec>;

/** What the client reported using. A value is null where it never said. */
export const Usage = z.object({
  turns: z.number().int().nonnegative().nullable(),
  model_calls: z.number().int().nonnegative(),
  total_tokens: z.number().int().nonnegative().nullable(),
  cost_estimate_usd: z.number().nonnegative().nullable(),
  wall_clock_minutes: z.number().nonnegative().nullable(),
  session_id: z.string().nullable(),
  models_used: z.array(z.string()),
  client_version: z.string().nullable(),
  /** How often it called each `skill NAME`, `agent NAME` and `mcp TOOL`. Absent if it called none. */
  calls: z.record(z.string(), z.number()).optional(),
});
export type Usage = z.infer<typeof Usage>;

/** An attempt that counts for neither arm. With `model_calls` above 0 it was restarted after its first reply. */
export const SetAsideAttempt = Usage.extend({
  attempt: z.number().int().positive(),
  outcome: z.enum(['void', 'waiting', 'parked']),
  reason: z.string(),
});
export type SetAsideAttempt = z.infer<typeof SetAsideAttempt>;

/** The grader's finding about the files that a trial left. */
export const Grade = z.object({
  passed: z.boolean(),
  /** Why not, in a sentence. */
  reason: z.string().nullable(),
  tests_unchanged: z.boolean(),
  /** Null when the tests were not run or did not end by themselves. */
  checker_returncode: z.number().int().nullable(),
});
export type Grade = z.infer<typeof Grade>;

/** A trial that counts. It passed if the client ended in success and the grade holds. */
export const TrialResult = z.object({
  ...TrialSpec.omit({ messages: true }).shape,
  ...Usage.shape,
  ...Grade.shape,
  /** How many messages a conversation had. Absent from a repair. */
  message_count: z.number().int().positive().optional(),
  cli_success: z.boolean(),
  timed_out: z.boolean(),
  /** The limit that cut the trial short, if one did. Older trials have only `timed_out`. */
  limit_reached: z.enum(['turns', 'time', 'cost', 'output']).optional(),
  /** The earlier run that paid for this trial. Its cost counts in comparisons, and not as this run's spend. */
  kept_from: z.string().optional(),
  /** In a shared study: the run of the member that ran it, unless that is the run at hand. */
  member: z.string().optional(),
  /** In a shared study: another member had begun this pair's candidate, and was lost. */
  reassigned: z.literal(true).optional(),
  /** In a shared study: it called a stand-in that its member has. The server's name stays on that machine. */
  called_stand_in: z.literal(true).optional(),
  /** The whole-tree hash of the workspace as the trial found it. */
  workspace_hash: z.string(),
  set_aside: z.array(SetAsideAttempt),
  /** A style run's counts of the replies. */
  measures: z.record(z.string(), z.number()),
});
export type TrialResult = z.infer<typeof TrialResult>;

/** A trial as a scheduler holds it. A member of a shared study signs it, for the others. */
export const SentTrial = TrialResult.extend({ mac: z.string().optional() });
export type SentTrial = z.infer<typeof SentTrial>;

/** Whether a trial called a tool of this MCP server. */
export function calledServer({ calls = {} }: TrialResult, server: string): boolean {
  return Object.keys(calls).some((call) => call.startsWith(`mcp mcp__${server.replace(/[^\w-]/g, '_')}__`));
}

/** A trial as it may cross Temporal: its measurements, and of its calls those to MCP servers, which a study heeds. */
export function withoutText({ calls = {}, ...trial }: TrialResult): TrialResult {
  const toServers = Object.entries(calls).filter(([call]) => call.startsWith('mcp '));
  return {
    ...trial,
    reason: null,
    set_aside: trial.set_aside.map(({ calls: _, ...attempt }) => ({ ...attempt, reason: '' })),
    ...(toServers.length > 0 && { calls: Object.fromEntries(toServers) }),
  };
}

export function wasCut({ passed, limit_reached, timed_out }: TrialResult): boolean {
  return !passed && (limit_reached !== undefined || timed_out);
}

/** How a trial went, in a few words. A conversation is not graded, so it is only answered or not. */
export function describeOutcome({ arm, task, passed, message_count }: TrialResult): string {
  if (message_count === undefined) return `${arm} on ${task}: ${passed ? 'passed' : 'failed'}`;
  return `${arm} ${passed ? 'answered' : 'did not answer'} ${message_count > 1 ? `all ${message_count} messages` : 'the prompt'}`;
}

/** One user message and all that the model did about it. */
export interface Exchange {
  /** Every text block in order; the last is the closing reply. */
  texts: string[];
  toolCalls: { name: string; input: Record<string, unknown> }[];
}

/** One thing that happened in a trial. A notice is the client's own: an API error, or a hook's feedback. */
export type ModelStep = { subagent: boolean } & (
  | { kind: 'message' | 'thought' | 'notice'; text: string }
  | {
      kind: 'call';
      tool: string;
      input: string;
      output: string;
      end: 'done' | 'error' | 'denied' | 'unanswered';
    }
);

/** For the scripted model: the shell command that runs the visible tests, and the changes that make the fix. */
export interface Repair {
  check: string;
  edits: { file: string; from: string; to: string }[];
  writes: { file: string; content: string }[];
  deletes: string[];
}
