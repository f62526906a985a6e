import { loadAgents } from '../../agents/index.ts';

export const agents = await loadAgents();
