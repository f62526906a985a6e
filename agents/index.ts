// The one way into the agents' folders. Each thing is loaded when it is asked for, so that no command pays for another's.
import { agentOf, type AgentName, type NamesAgent } from '../core/experiment/agents.ts';
import type { MachineFigures } from '../features/audit/combine.ts';
import type { Period } from '../features/audit/days.ts';
import type { Agent, Agents } from './agent.ts';

export async function loadAgents(): Promise<Agents> {
  const [{ claude }, { codex }] = await Promise.all([
    import('./claude/agent.ts'),
    import('./codex/agent.ts'),
  ]);
  const byName: Record<AgentName, Agent> = { claude, codex };
  return { of: (arm) => byName[agentOf(arm)], all: Object.values(byName) };
}

/** The commands that belong to one agent. */
export const AGENT_COMMANDS = {
  attest: () => import('./claude/commands/attest.ts'),
  audit: () => import('./claude/commands/audit.ts'),
  changes: () => import('./claude/commands/changes.ts'),
  'stop-gate': () => import('./claude/commands/stop-gate.ts'),
};

/** At a terminal, offers to write the attestation that these arms need, if there is none. */
export async function offerAttestation(projectDir: string, arms: NamesAgent[]): Promise<void> {
  if (arms.some((arm) => agentOf(arm) === 'claude'))
    await (await AGENT_COMMANDS.attest()).offerAttestation(projectDir);
}

/** This machine's share of `audit --on`. */
export async function auditTotals(period: Period): Promise<MachineFigures> {
  return (await import('./claude/audit/measure.ts')).auditTotals(period);
}
