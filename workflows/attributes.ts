import { defineSearchAttributeKey } from '@temporalio/common';

const keyword = (name: string) => defineSearchAttributeKey(name, 'KEYWORD');

export const ATTRIBUTES = {
  experiment: keyword('Experiment'),
  machine: keyword('Machine'),
  clientVersion: keyword('ClientVersion'),
  verdict: keyword('Verdict'),
};
