import type { Cause } from '../../core/errors.ts';
import { isOnEveryPlan, NOT_INCLUDED } from '../../core/evidence/subscription.ts';
import type { Applied, Findings, Subject } from '../agent.ts';
import type { Client } from '../shared/executables.ts';
import { storedKeyCauses } from './account/api-key.ts';
import { checkLogin, openRoutes } from './account/login.ts';
import { PASSED_THROUGH } from './account/routes.ts';
import { askUsage, attestationPath, creditsCauses, readAttestation } from './account/subscription.ts';
import { inspectArm } from './inspect.ts';
import { unpricedModels } from './prices.ts';
import { loginEnvironment, meteredEnvironment } from './session/environment.ts';
import { notIncluded } from './session/handshake.ts';

export async function examine(subject: Subject): Promise<Findings> {
  const { arms, sandbox, checks, rehearsal, metered, signal } = subject;
  const usesLogin = !rehearsal && !metered;
  const attestation = usesLogin
    ? await checks.run('Attestation', () => readAttestation(attestationPath(subject.projectDir)))
    : undefined;
  if (metered) await checks.list('API key', storedKeyCauses);
  if (!rehearsal) await checks.list('Routes', openRoutes);

  const clients = new Set(arms.map(({ client }) => client));
  const [first] = clients;
  const applied: Record<string, Applied> = {};
  await Promise.all([
    ...[...clients].map(async (client) => usesLogin && checks.list('Login', () => checkLogin(client))),
    usesLogin &&
      checks.list('Routes', async () => {
        if (first) await askUsage(first, Date.now());
        return creditsCauses(subject.creditsEnabled);
      }),
    ...arms.map(
      async ({ arm, client }) =>
        sandbox &&
        checks.run('Sandbox, model and effort', async () => {
          applied[arm.name] = await inspectArm(client, arm, sandbox, rehearsal, signal, metered);
        }),
    ),
  ]);

  const used = arms.flatMap(({ arm, client }) => {
    const sent = applied[arm.name];
    return sent ? { client, model: sent.model } : [];
  });
  if (attestation?.fable_access === NOT_INCLUDED && used.length > 0) {
    const excluded = new Set(used.flatMap(({ model }) => (isOnEveryPlan(model) ? [] : model)));
    await checks.list('Models in your plan', () =>
      [...excluded].map((each) => notIncluded(each, subject.otherModel)),
    );
  }
  // A guessed price does no harm while all arms share it.
  const isShared =
    !subject.besideOthers && new Set(used.map(({ client, model }) => `${client.version} ${model}`)).size <= 1;
  if (subject.comparesDollars && !isShared) await checks.list('Prices', () => priceCauses(used));

  const environment = metered
    ? meteredEnvironment('')
    : rehearsal || checks.causes().length > 0
      ? {}
      : loginEnvironment();
  return {
    applied,
    passedThrough: PASSED_THROUGH.filter((name) => environment[name]),
    payment: {
      plan_tier: attestation?.plan_tier ?? null,
      fable_access: attestation?.fable_access ?? null,
      usage_credits_enabled_for_project: attestation?.usage_credits_enabled_for_project ?? null,
      attestation: attestation ?? null,
    },
  };
}

async function priceCauses(arms: { client: Client; model: string }[]): Promise<Cause[]> {
  const causes = [...new Set(arms.map(({ client }) => client))].map(async (client) => {
    const models = new Set(arms.filter((arm) => arm.client === client).map(({ model }) => model));
    return (await unpricedModels(client, [...models])).map((model) => ({
      problem: `Claude Code ${client.version} does not know the price of ${model}, so the arms' costs cannot be compared.`,
      remedy: 'Use a newer Claude Code, or a model that this one knows.',
    }));
  });
  return (await Promise.all(causes)).flat();
}
