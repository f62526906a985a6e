import { structuredPatch } from 'diff';
import type { ClientDefault, ClientSnapshot } from './snapshot.ts';

export interface TextChange {
  characters_before: number;
  characters_after: number;
  /** The lines that went and came, as in a unified diff. Empty if there are none. */
  diff: string;
}

/** The keys are those of `calibrate changes --json`. */
export interface UpgradeChanges {
  from: string;
  to: string;
  model: string;
  defaults: { before: ClientDefault; after: ClientDefault; changed: boolean }[];
  system_prompt: TextChange;
  context: TextChange;
  tools: { added: string[]; removed: string[]; changed: ({ name: string } & TextChange)[] };
  parameters: { name: string; before: string | null; after: string | null }[];
}

export function compareSnapshots(before: ClientSnapshot, after: ClientSnapshot): UpgradeChanges {
  const tools = differences(before.tools, after.tools);
  return {
    from: before.client_version,
    to: after.client_version,
    model: after.model,
    defaults: after.defaults.flatMap((now) =>
      before.defaults
        .filter(({ asked }) => asked === now.asked)
        .map((then) => ({
          before: then,
          after: now,
          changed: then.model !== now.model || then.effort !== now.effort,
        })),
    ),
    system_prompt: compareText(before.system_prompt, after.system_prompt),
    context: compareText(before.context, after.context),
    tools: {
      added: tools.filter((tool) => tool.before === null).map(({ name }) => name),
      removed: tools.filter((tool) => tool.after === null).map(({ name }) => name),
      changed: tools.flatMap((tool) =>
        tool.before === null || tool.after === null
          ? []
          : [{ name: tool.name, ...compareText(tool.before, tool.after) }],
      ),
    },
    parameters: differences(before.parameters, after.parameters),
  };
}

function differences(before: Record<string, string>, after: Record<string, string>) {
  return Object.keys({ ...before, ...after })
    .sort()
    .map((name) => ({ name, before: before[name] ?? null, after: after[name] ?? null }))
    .filter((entry) => entry.before !== entry.after);
}

function compareText(before: string, after: string): TextChange {
  // A prompt's lines are whole paragraphs, so lines of context would bury the change.
  const { hunks } = structuredPatch('', '', `${before}\n`, `${after}\n`, '', '', { context: 0 });
  return {
    characters_before: before.length,
    characters_after: after.length,
    diff: hunks.flatMap((hunk) => [`@@ -${hunk.oldStart} +${hunk.newStart} @@`, ...hunk.lines]).join('\n'),
  };
}
