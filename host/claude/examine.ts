import { machine, type } from 'node:os';
import { PASSED_THROUGH } from '../../core/claude/routes.ts';
import { distinctCauses, ExplainedError, type Cause } from '../../core/errors.ts';
import type { Preflight } from '../../core/evidence/results.ts';
import { openSandbox, type Sandbox } from '../system/sandbox/folders.ts';
import { clientCopies, keptClient, locateClient, type Client } from './executable.ts';
import { inspectArm, type Applied, type Setting } from './inspect.ts';
import { loginEnvironment } from './launch.ts';
import { checkLogin, openRoutes } from './login.ts';
import { trialShell } from './rehearsal/proof.ts';
import { attestationPath, creditsCauses, readAttestation } from './subscription.ts';

export interface Subject {
  projectDir: string;
  arms: Setting[];
  /** Tries the tasks' interpreters, in a trial's sandbox too if there is a client. */
  checkTasks(
    sandbox: Sandbox,
    shell?: ReturnType<typeof trialShell>,
  ): Promise<{ pythonVersion: string | null; causes: Cause[] }>;
  rehearsal: boolean;
  creditsEnabled: boolean;
  /** A version to use in place of the user's present client. With `orPresent`, only if a copy of it is kept. */
  client?: { version: string; orPresent: boolean } | undefined;
  signal?: AbortSignal | undefined;
}

export interface Examination {
  /** Each check that could be made, with its faults. */
  checks: Map<string, Cause[]>;
  causes: Cause[];
  client: Client | undefined;
  /** Present when there is no fault. */
  preflight: Preflight | undefined;
}

export async function examineMachine(subject: Subject): Promise<Examination> {
  const { rehearsal, signal } = subject;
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

  const attestation = rehearsal
    ? undefined
    : await check('Attestation', () => readAttestation(attestationPath(subject.projectDir)));
  if (!rehearsal)
    await check('Routes', () => [...openRoutes(), ...creditsCauses(subject.creditsEnabled)], faults);
  const [client, sandbox] = await Promise.all([
    check('Client', () => chooseClient(subject)),
    check('Sandbox programs', () => openSandbox(subject.projectDir)),
  ]);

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
    client && !rehearsal ? check('Login', () => checkLogin(client), faults) : undefined,
    ...subject.arms.map(
      async (arm) =>
        client &&
        sandbox &&
        check(
          'Sandbox, model and effort',
          async () => (applied[arm.name] = await inspectArm(client, arm, sandbox, rehearsal, signal)),
        ),
    ),
  ]);

  const [interpreters] = await probes;

  const causes = distinctCauses([...checks.values()].flat());
  if (causes.length > 0 || !client) return { checks, causes, client, preflight: undefined };
  const preflight: Preflight = {
    plan_tier: attestation?.plan_tier ?? null,
    fable_access: attestation?.fable_access ?? null,
    usage_credits_enabled_for_project: attestation?.usage_credits_enabled_for_project ?? null,
    known_metered_override_detected: (checks.get('Routes') ?? []).length > 0,
    // This product has no way to ask for billing; the script's readers expect the key.
    billing_setup_requested_by_project: false,
    platform: `${type()}-${machine()}`,
    python_version: interpreters?.pythonVersion ?? null,
    claude_version_from_command: client.versionOutput,
    authenticated: checks.get('Login')?.length === 0,
    attestation: attestation ?? null,
    passed_through_variables: rehearsal ? [] : PASSED_THROUGH.filter((name) => name in loginEnvironment()),
    applied,
    sandbox_proved: subject.arms.every(({ name }) => name in applied),
  };
  return { checks, causes, client, preflight };
}

function chooseClient({ client, rehearsal }: Subject): Promise<Client> {
  const isKept = clientCopies().some(({ version }) => version === client?.version);
  return client && (isKept || !client.orPresent) ? keptClient(client.version) : locateClient({ rehearsal });
}
