import { join } from 'node:path';
import type { Repair } from '../../../core/run/trial.ts';
import { shellQuote } from '../../../core/text.ts';
import type { ModelScript } from '../../agent.ts';
import { inOrder, type Reply, type Script } from './scripted-api.ts';

export function scriptedModel({ act, scale }: ModelScript, workspaceDir: string): Script {
  const usage = { input_tokens: Math.round(100 * scale), output_tokens: Math.round(400 * scale) };
  const replies = Array.isArray(act) ? act.map((text) => ({ text })) : repairReplies(act, workspaceDir);
  return inOrder(replies.map((reply) => ({ ...reply, usage })));
}

function repairReplies({ check, edits, writes, deletes }: Repair, workspaceDir: string): Reply[] {
  const bash = (command: string) => ({ name: 'Bash', input: { command } });
  const onFile = (name: string, file: string, input = {}) => ({
    name,
    input: { file_path: join(workspaceDir, file), ...input },
  });
  const edited = new Set(edits.map(({ file }) => file));
  return [
    { tools: [bash(check), ...[...edited].map((file) => onFile('Read', file))] },
    {
      tools: [
        ...deletes.map((file) => bash(`rm -- ${shellQuote(file)}`)),
        ...edits.map(({ file, from, to }) => onFile('Edit', file, { old_string: from, new_string: to })),
        ...writes.map(({ file, content }) => onFile('Write', file, { content })),
      ],
    },
    { tools: [bash(check)] },
    { text: 'The check passes.' },
  ];
}
