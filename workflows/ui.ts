import { setCurrentDetails, upsertMemo, upsertSearchAttributes, workflowInfo } from '@temporalio/workflow';
import { ATTRIBUTES, attributesFor } from './attributes.ts';

const LINES_SHOWN = 24;

/** What the Temporal UI shows as a run's current details. It renders lists, but not tables. */
export function createUiDetails(title: string) {
  const lines = new Map<string, string>();
  return {
    show(topic: string, text: string): void {
      lines.set(topic, text);
      const oldestPair = [...lines.keys()].find((key) => key.startsWith('Pair'));
      if (lines.size > LINES_SHOWN && oldestPair) lines.delete(oldestPair);
      setCurrentDetails(
        [
          `**${title}**\n`,
          ...[...lines].map(([key, value]) => `- **${key}:** ${value.replace(/[<[*`\\]/g, '\\$&')}`),
        ].join('\n'),
      );
    },
    lines: () => Object.fromEntries(lines),
    /** The UI gets current details from a worker, and none serves a run that has ended. A memo stays. */
    end(topic: string, text: string): void {
      this.show(topic, text);

      upsertMemo({ Story: [...lines].map(([key, value]) => `${key}: ${value}`) });
    },
    add(topic: string, text: string): void {
      this.show(topic, `${lines.get(topic) ?? ''}${text}`);
    },
  };
}
export type UiDetails = ReturnType<typeof createUiDetails>;

/** A server that would not register the attributes starts workflows without any, and must be sent none. */
const isIndexed = () => workflowInfo().typedSearchAttributes.get(ATTRIBUTES.experiment) !== undefined;

export function setSearchAttribute(attribute: keyof typeof ATTRIBUTES, value: string): void {
  if (isIndexed()) upsertSearchAttributes([{ key: ATTRIBUTES[attribute], value }]);
}

export function inheritedAttributes(about: Parameters<typeof attributesFor>[0]) {
  return isIndexed() ? attributesFor(about) : [];
}
