import { abridged } from '../../text.ts';
import { fileOf, someOf } from '../outcomes.ts';
import { unifiedDiff } from '../unified-diff.ts';
import type { ChangedFile } from './outline.ts';

const MAX_SHOWN = 12;
const SURROUNDINGS = 'The dependencies are installed. There is no network, and nobody to answer a question.';

/** On Linux each of the model's commands has a sandbox of its own, and what it starts ends with it. */
function surroundingsWith(service: string | undefined): string {
  return service
    ? `Any other command that needs the tests' services must start them too, with \`${service}\`.\n${SURROUNDINGS}`
    : SURROUNDINGS;
}

/** Names for failing tests: their ids, or one file's path when many tests fail there and none is spared. */
export function nameFailures(failing: string[], passing: string[]): string[] {
  const failed = new Set(failing);
  const spared = new Set(passing.filter((id) => !failed.has(id)).map(fileOf));
  const counts = new Map<string, number>();
  for (const id of failing) counts.set(fileOf(id), (counts.get(fileOf(id)) ?? 0) + 1);
  const isWhole = (file: string) => !spared.has(file) && (counts.get(file) ?? 0) > MAX_SHOWN;
  return [...new Set(failing.map((id) => (isWhole(fileOf(id)) ? fileOf(id) : id)))].sort();
}

interface Besides {
  /** The titles of the tests that the model cannot see. They say what is wanted, and not how it is checked. */
  hidden: string[];
  service?: string | undefined;
}

function listed(heading: string, items: string[]): string[] {
  return items.length > 0 ? [heading, '', ...items.map((item) => `- ${item}`), ''] : [];
}

/** Made from the tests alone, so that it can give away nothing of the fix. */
export function failingTestsPrompt(
  failing: string[],
  check: string,
  { ignore, hidden, service }: Besides & { ignore: string[] },
): string {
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
    ...listed('These tests, which you cannot see, must pass too:', hidden),
    'Change the source so that they pass, and so that it is right for other inputs too. No other test may start to fail.',
    ...(ignore.length > 0
      ? [`These may fail whatever you do, and do not count: ${someOf(ignore, MAX_SHOWN)}`]
      : []),
    'The tests are right: changes to them or to their configuration do not count.',
    surroundingsWith(service),
    '',
  ].join('\n');
}

/** The request as it was made, then what its maker knew and a stranger would not. */
export function requestPrompt(
  { text, given }: { text: string; given: string[] },
  check: string,
  { hidden, service }: Besides,
): string {
  return [
    text,
    '',
    '---',
    'Make this change in the repository. It will be checked by tests that you cannot see, and by the existing ones.',
    ...listed('Those that do not pass yet have these titles:', hidden),
    ...listed('The tests rely on the following, so keep to it exactly:', given),
    `Run the tests with \`${check}\`.`,
    surroundingsWith(service),
    '',
  ].join('\n');
}

const MAX_DIFF_CHARACTERS = 40_000;

/** Asks a model for the request that would have led to a commit. */
export function promptForRequest(
  message: string,
  { sources, tests }: Record<'sources' | 'tests', ChangedFile[]>,
): string {
  const diffOf = (files: ChangedFile[]) =>
    abridged(
      files.map(({ path, oldText, text }) => unifiedDiff(path, oldText, text)).join(''),
      MAX_DIFF_CHARACTERS,
    );
  return `Below is a commit. Write the request that a colleague would have needed to make this change, seeing only the code as it was before.

Say what is wrong or missing, and how the program should behave, fully enough that a right solution passes the commit's tests.
Do not say how to do it, quote no line of the change, and do not mention the tests. Use at most 200 words.
Reply with the request alone, and use no tool.

<message>
${message.trim()}
</message>
<source>
${diffOf(sources)}</source>
<tests>
${diffOf(tests)}</tests>
`;
}
