import { defineSearchAttributeKey } from '@temporalio/common';

const keyword = (name: string) => defineSearchAttributeKey(name, 'KEYWORD');

export const ATTRIBUTES = {
  experiment: keyword('Experiment'),
  machine: keyword('Machine'),
  clientVersion: keyword('ClientVersion'),
  verdict: keyword('Verdict'),
};

export function attributesFor({ experiment, machine }: { experiment: string; machine: string }) {
  return [
    { key: ATTRIBUTES.experiment, value: experiment },
    { key: ATTRIBUTES.machine, value: machine },
  ];
}
