import { machine, type } from 'node:os';
import { PASSED_THROUGH } from '../../core/claude/routes.ts';
import { describeCause, ExplainedError, type Cause } from '../../core/errors.ts';
import type { Preflight } from '../../core/evidence/results.ts';
import { openSandbox } from '../system/sandbox/folders.ts';
import { checkInterpreters } from '../tasks/interpreters.ts';
import type { Task } from '../tasks/task.ts';
import { locateClient, type Client } from './executable.ts';
import { inspectArm, type Applied, type Setting } from './inspect.ts';
import { loginEnvironment } from './launch.ts';
import { checkLogin, openRoutes } from './login.ts';
import { trialShell } from './rehearsal/proof.ts';
import { attestationPath, creditsCauses, readAttestation } from './subscription.ts';

export interface Subject {
  projectDir: string;
  arms: Setting[];
  tasks: Task[];
  rehearsal: boolean;
  creditsEnabled: boolean;
  /** A client to use in place of the user's present one. */
  client?: Client | undefined;
  signal?: AbortSignal | undefined;
  /** Told when the slow probes have been started. */
  onUnderWay?: (() => void) | undefined;
}

export interface Examination {
  /** Each check that could be made, with its faults. */
  checks: Map<string, Cause[]>;
  causes: Cause[];
  client: Client | undefined;
  /** Present when there is no fault. */
  preflight: Preflight | undefined;
}

/** Everything that must hold before a model is called. It goes on past a fault, so as to name them all. */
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
    check('Client', () => subject.client ?? locateClient({ rehearsal })),
    check('Sandbox programs', () => openSandbox(subject.projectDir)),
  ]);

  const applied: Record<string, Applied> = {};
  const model = subject.arms[0]?.model;
  const probes = Promise.all([
    sandbox &&
      check(
        'Interpreters',
        () =>
          checkInterpreters(
            subject.tasks,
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

  subject.onUnderWay?.();
  const [interpreters] = await probes;

  const causes = [
    ...new Map([...checks.values()].flat().map((cause) => [describeCause(cause), cause])).values(),
  ];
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
