import { machine, type } from 'node:os';
import type { Agent, Agents, Findings, Subject } from '../../agents/agent.ts';
import { Checks } from '../../agents/shared/checks.ts';
import { Preflight } from '../../core/evidence/results.ts';
import { byAgent } from '../../core/experiment/agents.ts';
import type { ArmSpec } from '../../core/experiment/arm.ts';
import { comparesDollars } from '../../core/experiment/experiment.ts';
import { openSandbox } from '../system/sandbox/folders.ts';
import { checkInterpreters } from '../tasks/interpreters.ts';
import { howToChangeModel, type LoadedExperiment } from './experiments.ts';

interface Asked extends Pick<Subject, 'projectDir' | 'rehearsal' | 'metered' | 'creditsEnabled' | 'signal'> {
  loaded: LoadedExperiment;
  /** Another rule than the experiment's own, as for a canary. */
  rule?: string;
  /** A version to use in place of the user's present client. With `orPresent`, only if a copy of it is kept. */
  client?: { version: string; orPresent: boolean } | undefined;
}

/** Everything that must hold before a model is called. `preflight` is there when nothing is at fault. */
export async function examineMachine(agents: Agents, asked: Asked) {
  const { projectDir, loaded, rehearsal, metered, signal } = asked;
  const { experiment, tasks } = loaded;
  const arms = [experiment.baseline, ...experiment.candidates];
  const checks = new Checks();
  const [groups, sandbox] = await Promise.all([
    Promise.all(
      byAgent(arms).map(async (own) => {
        const agent = agents.of(own[0]);
        const version = own.includes(experiment.baseline) ? asked.client : undefined;
        const found = await checks.run('Client', () => findClients(agent, own, rehearsal, version));
        return { agent, present: found?.present, arms: found?.arms ?? [] };
      }),
    ),
    checks.run('Sandbox programs', () => openSandbox(projectDir)),
  ]);

  let pythonVersion: string | null = null;
  const interpreters = groups.map(async ({ agent, present, arms: [first] }) => {
    if (!sandbox) return;
    const shell = present && first && agent.trialShell(present, first.arm.model, sandbox, signal);
    await checks.list('Interpreters', async () => {
      const found = await checkInterpreters(tasks, sandbox, shell);
      pythonVersion = found.pythonVersion;
      return found.causes;
    });
  });
  const rule = asked.rule ?? experiment.rule;
  const subject = {
    ...asked,
    sandbox,
    checks,
    comparesDollars: comparesDollars({ ...experiment, rule }),
    needsCost: comparesDollars({ ...experiment, rule }) || rule === 'quick',
    besideOthers: groups.length > 1,
    otherModel: howToChangeModel(projectDir, loaded.name),
  };
  const [findings] = await Promise.all([
    Promise.all(groups.map((group) => group.agent.check({ ...subject, arms: group.arms }))),
    ...interpreters,
  ]);

  const client = groups[0]?.present;
  // An arm has a client of its own if it asks for a version, or runs on another agent than the baseline.
  const armClients = new Map(
    groups.flatMap((group, index) =>
      group.arms.flatMap(({ arm, client: own }) =>
        index > 0 || (arm.client ?? 'present') !== 'present' ? [[arm.name, own] as const] : [],
      ),
    ),
  );
  if (!client || checks.causes().length > 0) return { checks, client, armClients, preflight: undefined };
  const applied = Object.fromEntries(findings.flatMap((found) => Object.entries(found.applied)));
  const preflight: Preflight = {
    plan_tier: null,
    fable_access: null,
    usage_credits_enabled_for_project: null,
    attestation: null,
    ...findings.reduce<Findings['payment']>((all, { payment }) => ({ ...all, ...payment }), {}),
    known_metered_override_detected: false,
    billing_setup_requested_by_project: metered === true,
    ...(metered && { metered }),
    platform: `${type()}-${machine()}`,
    python_version: pythonVersion,
    claude_version_from_command: client.versionOutput,
    authenticated: !rehearsal,
    passed_through_variables: [...new Set(findings.flatMap(({ passedThrough }) => passedThrough))],
    applied,
    sandbox_proved: arms.every(({ name }) => name in applied),
  };
  return { checks, client, armClients, preflight };
}

async function findClients(
  { executables }: Agent,
  arms: ArmSpec[],
  rehearsal: boolean,
  asked: Asked['client'],
) {
  const present = await (asked && (executables.copyOf(asked.version) || !asked.orPresent)
    ? executables.kept(asked.version)
    : executables.locate({ rehearsal }));
  const byVersion = new Map([[present.version, present]]);
  const found: Subject['arms'] = [];
  for (const arm of arms) {
    const version = executables.versionAsked(arm.client, present.version) ?? present.version;
    const client = byVersion.get(version) ?? (await executables.kept(version));
    byVersion.set(version, client);
    found.push({ arm, client });
  }
  return { present, arms: found };
}
