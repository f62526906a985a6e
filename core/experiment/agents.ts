// The coding agents that an arm may name. All else about one is in its folder under agents/.
export const AGENT_NAMES = ['claude', 'codex'] as const;
export type AgentName = (typeof AGENT_NAMES)[number];

interface AgentFacts {
  title: string;
  /** Where it keeps its login and transcripts, which every sandbox hides: in the home folder, unless the variable is set. */
  folder: { name: string; variable: string };
  defaultModel: string;
  /** From the dearest family of models to the cheapest, each with the name that a ladder gives its newest. */
  families: Record<string, string>;
  /** The keys of an arm that mean nothing to it. */
  lacks: string[];
}

export const AGENTS: Record<AgentName, AgentFacts> = {
  claude: {
    title: 'Claude Code',
    folder: { name: '.claude', variable: 'CLAUDE_CONFIG_DIR' },
    defaultModel: 'claude-fable-5-1',
    families: { fable: 'fable', opus: 'opus', sonnet: 'sonnet', haiku: 'haiku' },
    lacks: [],
  },
  codex: {
    title: 'Codex',
    folder: { name: '.codex', variable: 'CODEX_HOME' },
    defaultModel: 'gpt-6.2-sol',
    families: { astra: 'gpt-6.3-astra', sol: 'gpt-6.2-sol', terra: 'gpt-6.1-terra', luna: 'gpt-6-luna' },
    lacks: ['claude_md', 'settings', 'without', 'hooks', 'live_mcp'],
  },
};

/** An arm on this agent does not name it, so its hashes are those that it had when there was no other. */
export const DEFAULT_AGENT: AgentName = 'claude';

export interface NamesAgent {
  agent?: AgentName | undefined;
}

export const agentOf = ({ agent }: NamesAgent): AgentName => agent ?? DEFAULT_AGENT;

export const agentTitle = (arm: NamesAgent) => AGENTS[agentOf(arm)].title;

/** The arms of each agent, in their order. */
export function byAgent<Each extends NamesAgent>(arms: Each[]): [Each, ...Each[]][] {
  return [...new Set(arms.map(agentOf))].map(
    (name) => arms.filter((arm) => agentOf(arm) === name) as [Each, ...Each[]],
  );
}
