import * as prompts from '@clack/prompts';
import { note } from '../../../client/terminal/output.ts';
import { InputError } from '../../../core/errors.ts';
import { writeJson } from '../../../host/system/files.ts';
import {
  attestationSchema,
  lacksFable,
  NOT_INCLUDED,
  PLAN_TIERS,
  TIERS_WITHOUT_FABLE,
} from '../account/attestation.ts';
import { forgetCreditsSeen, freshnessNow } from '../account/subscription.ts';

export interface Answers {
  plan?: string | undefined;
  included?: boolean | undefined;
  creditsOff?: boolean | undefined;
  subscriptionLogin?: boolean | undefined;
  evidence?: string | undefined;
  checkedAt?: string | undefined;
}

const output = process.stderr;

/** Asks for whatever the flags left out. */
export async function askForAttestation(given: Answers): Promise<Answers> {
  const answered = async <Value>(question: Promise<Value>): Promise<Exclude<Value, symbol>> => {
    const answer = await question;
    if (typeof answer === 'symbol') throw new DOMException('Cancelled', 'AbortError');
    return answer as Exclude<Value, symbol>;
  };
  const yesNo = (message: string) => answered(prompts.confirm({ message, initialValue: false, output }));
  const options = [...PLAN_TIERS, ...TIERS_WITHOUT_FABLE, 'another plan'].map((value) => ({ value }));
  note('Open Settings > Usage on claude.ai, and answer from what it shows.');
  const chosen =
    given.plan ?? (await answered(prompts.select({ message: 'Which plan are you on?', options, output })));
  const plan =
    chosen === 'another plan'
      ? await answered(prompts.text({ message: 'What is it called?', output }))
      : chosen;
  return {
    ...given,
    plan,
    included:
      given.included ?? (!lacksFable(plan) && (await yesNo('Is Fable included in your subscription?'))),
    creditsOff: given.creditsOff ?? (await yesNo('Are usage credits turned off?')),
    subscriptionLogin:
      given.subscriptionLogin ?? (await yesNo('Is Claude Code signed in with that subscription?')),
    evidence:
      given.evidence ??
      (await answered(
        prompts.text({ message: 'What did the page show? (optional)', defaultValue: '', output }),
      )),
  };
}

export function saveAttestation(path: string, answers: Answers): void {
  const freshness = freshnessNow();
  const claim = {
    plan_tier: answers.plan ?? '',
    fable_access: answers.included ? 'included_subscription' : NOT_INCLUDED,
  };
  const attestation = attestationSchema(freshness, claim).safeParse({
    ...claim,
    usage_credits_enabled_for_project: !answers.creditsOff,
    subscription_login_confirmed: Boolean(answers.subscriptionLogin),
    checked_at: answers.checkedAt ?? freshness.today,
    evidence: answers.evidence ?? '',
  });
  if (!attestation.success) {
    throw new InputError(
      ...attestation.error.issues.map(({ path: key, message }) => ({
        problem: `Nothing was written: ${key.join('.')} would park every run.`,
        remedy: `${message}.`,
      })),
    );
  }
  writeJson(path, { format: 1, ...attestation.data });
  forgetCreditsSeen();
  note(`Wrote ${path}. It is good for ${freshness.maxAgeDays} days.`);
  if (!answers.included)
    note(
      'Your plan does not include Fable, which the built-in experiments name. Start with: calibrate run quick --model opus',
    );
}
