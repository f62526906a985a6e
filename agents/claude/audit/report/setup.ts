import type { Block, Inline } from '../../../../core/report/document.ts';
import { BYTES_PER_TOKEN } from '../../../../core/setup/parts.ts';
import { plural } from '../../../../core/text.ts';
import { isStopEvent } from '../../transcripts/record.ts';
import { fromHome, type Audit } from '../audit.ts';
import { sumEstimates } from '../context.ts';
import type { Hook } from '../hooks.ts';
import { excerpt, table } from './tables.ts';

export function hookBlocks(audit: Audit): Block[] {
  const { hook_census, hooks, hooks_disabled, blocks } = audit;
  const counts = Object.entries(hooks).map(([event, count]) => `${count} ${event}`);
  const inOrder = hook_census.toSorted(
    (a, b) => a.event.localeCompare(b.event) || a.matcher.localeCompare(b.matcher),
  );
  const census = inOrder.map((hook) => [
    hook.event,
    { code: hook.matcher },
    hook.plugin ?? hook.scope,
    excerpt(hook.action),
    flagsOf(hook, audit),
  ]);
  const blocked = blocks.map(({ event, hook, blocks, extra_turns, extra_turn_tokens }) => [
    event,
    hook === null ? 'not named in the transcript' : excerpt(hook),
    blocks,
    ...(isStopEvent(event) ? [extra_turns, extra_turn_tokens] : [null, null]),
  ]);
  return [
    { heading: 'Hooks' },
    {
      paragraph:
        counts.length > 0
          ? `${plural(hook_census.length, 'hook')}: ${counts.join(', ')}.`
          : 'No hook is set for this project.',
    },
    ...(hooks_disabled
      ? [
          {
            callout:
              'disableAllHooks is set, so none of these runs. Managed hooks still do, unless managed settings set it.',
            tone: 'neutral',
          } as const,
        ]
      : []),
    ...table(['Event', 'Matcher', 'From', 'Runs', 'Note'], census, Infinity),
    { heading: 'Blocks', level: 3 },
    {
      paragraph:
        blocks.length > 0
          ? 'Counted from the transcripts of every project. Hooks that block the same stop share its extra turns evenly.'
          : 'The transcripts record no block in this period.',
    },
    ...table(['Event', 'Hook', 'Blocks', 'Extra turns', 'Their tokens'], blocked),
  ];
}

function flagsOf({ missing, calls_model, type, async }: Hook, audit: Audit): Inline {
  if (missing.length > 0)
    return [{ strong: 'missing:' }, ' ', { code: missing.map((path) => fromHome(audit, path)).join(', ') }];
  if (calls_model) return [{ strong: 'a model call each time' }, ` (${type} hook)`];
  return type === 'command' ? (async ? 'in the background' : '') : `${type} hook`;
}

export function contextBlocks(audit: Audit): Block[] {
  const { files, skills, parts, searched_only, estimated_tokens, request_tokens, client_version } =
    audit.context;
  if (request_tokens === null) return [];
  const path = (file: string) => ({ code: fromHome(audit, file) });
  const [enabled, disabled] = [
    skills.filter((skill) => skill.enabled),
    skills.filter((skill) => !skill.enabled),
  ];
  const section = (heading: string, blocks: Block[]): Block[] =>
    blocks.length > 0 ? [{ heading, level: 3 }, ...blocks] : [];
  const tokens = 'Estimated tokens';
  return [
    { heading: 'Context loaded on every turn' },
    {
      paragraph: `Claude Code ${client_version} sends about ${plural(request_tokens, 'token')} before you have said anything. Your own part is ${plural(estimated_tokens, 'token')}: ${plural(sumEstimates(files), 'token')} of instructions and ${plural(sumEstimates(enabled), 'token')} of descriptions. Tokens are estimated from its real request, at ${BYTES_PER_TOKEN} bytes each. No hook or server was run, so what a hook adds is not counted.`,
    },
    ...table(
      ['File', 'Kind', tokens],
      files.map((file) => [
        path(file.path),
        file.imported_by ? ['imported by ', path(file.imported_by)] : `${file.scope} ${file.kind}`,
        file.estimated_tokens,
      ]),
    ),
    ...section(
      'Enabled skills, commands and agents',
      table(
        ['Name', 'Kind', tokens],
        enabled.map((skill) => [skill.name, `${skill.scope} ${skill.kind}`, skill.estimated_tokens]),
      ),
    ),
    ...section('What can be turned off, by its cost for each call', [
      ...table(
        ['Name', 'Kind', tokens, 'Calls in your sessions'],
        parts.map(({ name, kind, estimated_tokens, uses }) => [
          name,
          kind === 'mcp' ? 'MCP server' : kind,
          estimated_tokens ?? 'not asked yet',
          uses,
        ]),
      ),
      ...(parts.some(({ estimated_tokens }) => estimated_tokens === null)
        ? [
            {
              paragraph: [
                'An audit starts no MCP server. It counts one once ',
                { code: 'calibrate prepare' },
                ' has asked it, for an experiment with ',
                { code: 'setup: mine' },
                '.',
              ],
            },
          ]
        : []),
    ]),
    ...section(
      'Disabled, and not counted',
      table(
        ['Name', 'Why', tokens],
        disabled.map((skill) => [skill.name, skill.disabled_because, skill.estimated_tokens]),
      ),
    ),
    ...section(
      'Large files that are only searched, and not counted',
      table(
        ['File', 'Why', tokens],
        searched_only.map((file) => [path(file.path), file.why, file.estimated_tokens]),
      ),
    ),
  ];
}
