import { homedir } from 'node:os';
import { join } from 'node:path';
import { agentFolder } from '../../host/system/paths.ts';

export const claudeConfigDir = () => agentFolder('claude');

/** Where Claude Code keeps its MCP servers, and its notes on each project. */
export const claudeStateFile = () => join(process.env['CLAUDE_CONFIG_DIR'] || homedir(), '.claude.json');
