import { plural, shellQuote } from '../../../../core/text.ts';
import { wasMasked } from '../../../../host/system/keys.ts';
import { isStopEvent } from '../../transcripts/record.ts';
import type { Audit } from '../audit.ts';
import { isStopGate, type Hook } from '../hooks.ts';
import type { Advice, Means, Step } from './advice.ts';

/** What the client allows a command hook that sets no time limit. */
const CLIENT_TIMEOUT_SECONDS = 600;
/** A lone `&`. The gate would end what such a hook leaves running. */
const IN_BACKGROUND = /(?<![&<>|])&(?![&>])/;

export function stopHookAdvice({ totals, hook_census }: Audit, { launcher }: Means): Advice | undefined {
  const blocking = hook_census.filter(({ event, async }) => isStopEvent(event) && !async);
  const loose = blocking.filter(({ action }) => !isStopGate(action));
  const movable = loose.filter(
    ({ type, scope, action }) =>
      type === 'command' &&
      scope !== 'plugin' &&
      scope !== 'managed' &&
      !IN_BACKGROUND.test(action) &&
      !wasMasked(action),
  );
  if (movable.length === 0 && totals.stop_blocks === 0) return undefined;

  const chainOf = ({ file, event, matcher }: Hook) => `${file} ${event} ${event === 'Stop' ? '' : matcher}`;
  const chains = [...new Set(movable.map(chainOf))].map((chain) =>
    movable.filter((hook) => chainOf(hook) === chain),
  );
  const finding = [
    `${plural(totals.blocked_stops, 'stop was', 'stops were')} blocked, which led to ${plural(totals.extra_turns, 'extra turn')}.`,
    movable.length > 0 && 'A stop gate runs the same hooks under one budget for each message of yours.',
    loose.length > movable.length &&
      `It leaves out managed and plugin hooks, those that start background work or hold a key, and those that are not commands (${loose.length - movable.length} here). If one of those blocks too often, disable or rewrite it.`,
    loose.length === 0 &&
      (blocking.length > 0
        ? 'The Stop hooks here are already behind a stop gate; a smaller --budget would cut this further.'
        : 'No Stop hook is set for this project now. Audit the project that has them, with -C, to get a stop-gate entry.'),
  ];
  return {
    kind: 'stop_hooks',
    title: 'Stop hooks',
    tokens: totals.extra_turn_tokens,
    estimated: false,
    finding: finding.filter(Boolean).join(' '),
    steps: chains.flatMap(([first, ...rest]) => (first ? gateStep(first, [first, ...rest], launcher) : [])),
  };
}

function gateStep({ file, event, matcher }: Hook, chain: Hook[], launcher: string): Step {
  const timeout = Math.max(...chain.map(({ timeout_seconds }) => timeout_seconds ?? CLIENT_TIMEOUT_SECONDS));
  const gates = [...new Set(chain.map(({ action }) => `--gate ${shellQuote(action)}`))];
  const command = `${launcher} stop-gate --budget 3 --timeout ${timeout} ${gates.join(' ')}`;
  // The client must wait a little longer than the gates may take.
  const hooks = [{ type: 'command', command, timeout: timeout + 10 }];
  const group = event === 'Stop' || matcher === '*' ? { hooks } : { matcher, hooks };
  return {
    instruction: `In ${file}, put this in place of the ${plural(chain.length, `${event} hook`)} that it names, and keep any others:`,
    file,
    text: JSON.stringify({ hooks: { [event]: [group] } }, null, 2),
  };
}

export function modelHookAdvice({ hook_census }: Audit): Advice | undefined {
  const hooks = hook_census.filter(({ calls_model }) => calls_model);
  if (hooks.length === 0) return undefined;
  const events = [...new Set(hooks.map(({ event }) => event))].join(', ');
  return {
    kind: 'model_hooks',
    title: `${plural(hooks.length, 'hook that calls', 'hooks that call')} a model`,
    tokens: null,
    estimated: false,
    finding: `Each spends a model call whenever it fires (${events}), and transcripts do not record those tokens. Where a script can make the same check, use a command hook.`,
    steps: [],
  };
}
