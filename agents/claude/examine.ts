import { machine, type } from 'node:os';
import { distinctCauses, ExplainedError, type Cause } from '../../core/errors.ts';
import type { Preflight } from '../../core/evidence/results.ts';
import { openSandbox, type Sandbox } from '../../host/system/sandbox/folders.ts';
import { clientCopies, keptClient, locateClient, versionAsked, type Client } from '../shared/executables.ts';
import { storedKeyCauses } from './account/api-key.ts';
import { isOnEveryPlan, NOT_INCLUDED } from './account/attestation.ts';
import { checkLogin, openRoutes } from './account/login.ts';
import { PASSED_THROUGH } from './account/routes.ts';
import { askUsage, attestationPath, creditsCauses, readAttestation } from './account/subscription.ts';
import { inspectArm, type Applied, type Setting } from './inspect.ts';
import { unpricedModels } from './prices.ts';
import { trialShell } from './rehearsal/proof.ts';
import { notIncluded } from './session/handshake.ts';
import { loginEnvironment, meteredEnvironment } from './session/launch.ts';

export interface Subject {
  projectDir: string;
  arms: Setting[];
  /** Tries the tasks' interpreters, in a trial's sandbox too if there is a client. */
  checkTasks(
    sandbox: Sandbox,
    shell?: ReturnType<typeof trialShell>,
  ): Promise<{ pythonVersion: string | null; causes: Cause[] }>;
  rehearsal: boolean;
  /** The stored API key is to pay, in place of the subscription. */
  metered?: boolean | undefined;
  creditsEnabled: boolean;
  /** The verdict rests on which arm costs fewer dollars. */
  comparesDollars?: boolean | undefined;
  /** How to run these arms on another model, for a plan that does not include theirs. */
  otherModel?: string;
  /** A version to use in place of the user's present client. With `orPresent`, only if a copy of it is kept. */
  client?: { version: string; orPresent: boolean } | undefined;
  signal?: AbortSignal | undefined;
}

export interface Examination {
  /** Each check that could be made, with its faults. */
  checks: Map<string, Cause[]>;
  causes: Cause[];
  client: Client | undefined;
  /** By name, of the arms that ask for a version. */
  armClients: Map<string, Client>;
  /** Present when there is no fault. */
  preflight: Preflight | undefined;
}

export async function examineMachine(subject: Subject): Promise<Examination> {
  const { rehearsal, metered, signal } = subject;
  const usesLogin = !rehearsal && !metered;
  const checks = new Map<string, Cause[]>();
  async function check<Value>(
    name: string,
    work: () => Value | Promise<Value>,
    faultsOf: (value: Value) => Cause[] = () => [],
  ) {
    const faults = checks.get(name) ?? [];
    checks.set(name, faults);
    try {
      const value = await work();
      faults.push(...faultsOf(value));
      return value;
    } catch (error) {
      if (!(error instanceof ExplainedError)) throw error;
      faults.push(...error.causes);
      return undefined;
    }
  }
  const faults = (causes: Cause[]) => causes;

  const attestation = usesLogin
    ? await check('Attestation', () => readAttestation(attestationPath(subject.projectDir)))
    : undefined;
  if (metered) await check('API key', storedKeyCauses, faults);
  if (!rehearsal) await check('Routes', openRoutes, faults);

  const [client, sandbox] = await Promise.all([
    check('Client', () => chooseClient(subject)),
    check('Sandbox programs', () => openSandbox(subject.projectDir)),
  ]);
  const armClients =
    (client && (await check('Client', () => clientsOfArms(subject.arms, client)))) ??
    new Map<string, Client>();
  const clientOf = ({ name, client: asked }: Setting) =>
    armClients.get(name) ?? (asked && asked !== 'present' ? undefined : client);
  const clients = new Set([client, ...armClients.values()]);

  const applied: Record<string, Applied> = {};
  const model = subject.arms[0]?.model;
  const probes = Promise.all([
    sandbox &&
      check(
        'Interpreters',
        () =>
          subject.checkTasks(
            sandbox,
            client && model ? trialShell(client, model, sandbox, signal) : undefined,
          ),
        ({ causes }) => causes,
      ),
    ...[...clients].map(async (each) => each && usesLogin && check('Login', () => checkLogin(each), faults)),
    usesLogin &&
      check(
        'Routes',
        async () => client && (await askUsage(client, Date.now())),
        () => creditsCauses(subject.creditsEnabled),
      ),
    ...subject.arms.map(async (arm) => {
      const own = clientOf(arm);
      if (!own || !sandbox) return;
      await check(
        'Sandbox, model and effort',
        async () => (applied[arm.name] = await inspectArm(own, arm, sandbox, rehearsal, signal, metered)),
      );
    }),
  ]);

  const [interpreters] = await probes;
  if (attestation?.fable_access === NOT_INCLUDED && Object.keys(applied).length > 0) {
    const excluded = new Set(
      Object.values(applied).flatMap(({ model }) => (isOnEveryPlan(model) ? [] : model)),
    );
    checks.set(
      'Models in your plan',
      [...excluded].map((each) => notIncluded(each, subject.otherModel)),
    );
  }

  const priced = subject.arms.flatMap((arm) => {
    const [own, sent] = [clientOf(arm), applied[arm.name]];
    return own && sent ? { client: own, model: sent.model } : [];
  });
  // A guessed price does no harm while all arms share it.
  if (
    subject.comparesDollars &&
    new Set(priced.map(({ client, model }) => `${client.version} ${model}`)).size > 1
  )
    await check('Prices', () => priceCauses(priced), faults);

  const causes = distinctCauses([...checks.values()].flat());
  if (causes.length > 0 || !client) return { checks, causes, client, armClients, preflight: undefined };
  const environment = metered ? meteredEnvironment('') : rehearsal ? {} : loginEnvironment();
  const preflight: Preflight = {
    plan_tier: attestation?.plan_tier ?? null,
    fable_access: attestation?.fable_access ?? null,
    usage_credits_enabled_for_project: attestation?.usage_credits_enabled_for_project ?? null,
    known_metered_override_detected: (checks.get('Routes') ?? []).length > 0,
    billing_setup_requested_by_project: metered === true,
    ...(metered && { metered }),
    platform: `${type()}-${machine()}`,
    python_version: interpreters?.pythonVersion ?? null,
    claude_version_from_command: client.versionOutput,
    authenticated: checks.get(metered ? 'API key' : 'Login')?.length === 0,
    attestation: attestation ?? null,
    passed_through_variables: PASSED_THROUGH.filter((name) => environment[name]),
    applied,
    sandbox_proved: subject.arms.every(({ name }) => name in applied),
  };
  return { checks, causes, client, armClients, preflight };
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

async function clientsOfArms(arms: Setting[], present: Client): Promise<Map<string, Client>> {
  const byVersion = new Map([[present.version, present]]);
  const clients = new Map<string, Client>();
  for (const arm of arms) {
    const version = versionAsked(arm.client, present.version);
    if (!version) continue;
    const client = byVersion.get(version) ?? (await keptClient(version));
    byVersion.set(version, client);
    clients.set(arm.name, client);
  }
  return clients;
}

function chooseClient({ client, rehearsal }: Subject): Promise<Client> {
  const isKept = clientCopies().some(({ version }) => version === client?.version);
  return client && (isKept || !client.orPresent) ? keptClient(client.version) : locateClient({ rehearsal });
}
