import type { Block, Report } from '../../../core/report/document.ts';
import type { TextChange, UpgradeChanges } from './compare.ts';
import type { ClientDefault } from './snapshot.ts';

/** One line, short enough for a notification. */
export function summariseChanges(changes: UpgradeChanges): string {
  const { defaults, system_prompt, context, tools, parameters } = changes;
  const named = (label: string, names: string[]) =>
    names.length > 0 ? [`${label} ${names.join(', ')}`] : [];
  const parts = [
    ...defaults
      .filter(({ changed }) => changed)
      .map(({ before, after }) => `${question(after)} now means ${choice(after)}, was ${choice(before)}`),
    ...(system_prompt.diff ? [`system prompt ${growth(system_prompt)} characters`] : []),
    ...(context.diff ? [`opening context ${growth(context)} characters`] : []),
    ...named('tools added:', tools.added),
    ...named('tools removed:', tools.removed),
    ...named(
      'tools changed:',
      tools.changed.map(({ name }) => name),
    ),
    ...named(
      'request fields changed:',
      parameters.map(({ name }) => name),
    ),
  ];
  return `Client ${changes.from} to ${changes.to}: ${parts.join('; ') || 'no change in what it sends'}.`;
}

export function changesReport(changes: UpgradeChanges): Report {
  const texts = [
    { name: 'System prompt', ...changes.system_prompt },
    { name: 'Opening context', ...changes.context },
    ...changes.tools.changed.map((tool) => ({ ...tool, name: `Tool ${tool.name}` })),
  ];
  const versions = [changes.from, changes.to];
  const table = (heading: string, header: string[], rows: string[][]): Block[] =>
    rows.length > 0 ? [{ heading }, { table: { header, rows } }] : [];
  return {
    title: 'What the upgrade changed',
    blocks: [
      { paragraph: summariseChanges(changes) },
      {
        paragraph: `Seen in free rehearsals of ${changes.model}, with no account and none of your settings. Paths, dates and ids are masked.`,
      },
      ...table(
        'Default model and effort',
        ['With', ...versions],
        changes.defaults.map(({ before, after }) => [question(after), choice(before), choice(after)]),
      ),
      ...table(
        'Size in characters',
        ['Text', ...versions, 'Change'],
        texts.map((text) => [
          text.name,
          `${text.characters_before}`,
          `${text.characters_after}`,
          growth(text),
        ]),
      ),
      ...table(
        'Request fields',
        ['Field', ...versions],
        changes.parameters.map(({ name, before, after }) => [name, excerpt(before), excerpt(after)]),
      ),
      ...texts
        .filter(({ diff }) => diff)
        .flatMap(({ name, diff }): Block[] => [{ heading: name }, { code: diff, language: 'diff' }]),
    ],
  };
}

const question = ({ asked }: ClientDefault) => `--model ${asked}`;
const choice = ({ model, effort }: ClientDefault) => (effort ? `${model} at ${effort}` : model);
const excerpt = (json: string | null) => json?.replace(/(?<=^.{120}).+/s, '…') ?? 'absent';

function growth({ characters_before, characters_after }: TextChange): string {
  return (characters_after - characters_before).toLocaleString('en-US', { signDisplay: 'always' });
}
