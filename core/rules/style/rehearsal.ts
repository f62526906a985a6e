import { armsOf, type Plan } from '../../experiment/plan.ts';
import { seededRandom } from '../../random.ts';
import type { TrialSpec } from '../../run/trial.ts';

const PLAIN = [
  'This reply is scripted and no model wrote it.',
  'It gives the counters something to count.',
  'A real run puts the answer here.',
  'Code such as `lateFee()` is left out.',
  'Both arms were sent the same prompt.',
];

const PADDING = [
  'It might be worth adding that this sentence is probably longer than it needs to be for what it has to say.',
  'I think a **padded** reply tends to circle its subject a few times before it finally settles on one.',
  'There are perhaps several ways of looking at this, and each of them seems to deserve a few more words.',
];

/** The arm with the longer CLAUDE.md is terse, and lapses as a conversation goes on. Like arms reply alike. */
export function scriptedReplies(plan: Plan, { arm, label, messages = [] }: TrialSpec): string[] {
  const lengths = armsOf(plan).map(({ name, claude_md }) => ({ name, length: claude_md?.text.length ?? 0 }));
  const own = lengths.find(({ name }) => name === arm)?.length ?? 0;
  const terse = lengths.some(({ length }) => length < own);
  return messages.map((message, turn) => {
    const random = seededRandom(plan.seed, label, turn);
    const padded = () => random.uniform() < (terse ? 0.1 + 0.15 * turn : 0.85);
    const answer = random.shuffle(PLAIN).slice(0, 3 + seededRandom(message).below(3));
    return [
      padded() ? 'Great question! Let me take a look at the code first.' : '',
      answer.join(' '),
      PADDING.filter(padded)
        .map((sentence) => `- ${sentence}`)
        .join('\n'),
      padded() ? 'Let me know if you would like more detail.' : '',
    ]
      .filter((part) => part !== '')
      .join('\n\n');
  });
}
