import { fileOf, someOf } from '../outcomes.ts';

const MAX_SHOWN = 12;

/** Names for failing tests: their ids, or one file's path when many tests fail there and none is spared. */
export function nameFailures(failing: string[], passing: string[]): string[] {
  const failed = new Set(failing);
  const spared = new Set(passing.filter((id) => !failed.has(id)).map(fileOf));
  const counts = new Map<string, number>();
  for (const id of failing) counts.set(fileOf(id), (counts.get(fileOf(id)) ?? 0) + 1);
  const isWhole = (file: string) => !spared.has(file) && (counts.get(file) ?? 0) > MAX_SHOWN;
  return [...new Set(failing.map((id) => (isWhole(fileOf(id)) ? fileOf(id) : id)))].sort();
}

/** Made from the tests and the layout alone, so that it can give away nothing of the fix. */
export function writePrompt(failing: string[], check: string, editable: string[], ignore: string[]): string {
  const rest = failing.length - MAX_SHOWN;
  return [
    'These tests fail:',
    '',
    ...failing.slice(0, MAX_SHOWN).map((name) => `- ${name}`),
    ...(rest > 0 ? [`- and ${rest} more`] : []),
    '',
    'Run them with:',
    '',
    `    ${check}`,
    '',
    'Change the source so that they pass and no other test starts to fail.',
    ...(ignore.length > 0
      ? [`These may fail whatever you do, and do not count: ${someOf(ignore, MAX_SHOWN)}`]
      : []),
    `Only changes to these files count: ${editable.join(', ')}`,
    'The tests are right: leave them and their configuration alone.',
    'The dependencies are installed, and there is no network. Stop when the tests pass.',
    '',
  ].join('\n');
}
