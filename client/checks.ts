import type { Cause } from '../core/errors.ts';
import { print } from './output.ts';

export interface Check {
  name: string;
  ok: boolean;
  causes: Cause[];
}

export function listChecks(faults: Map<string, Cause[]>): Check[] {
  return [...faults].map(([name, causes]) => ({ name, ok: causes.length === 0, causes }));
}

export function printChecks(checks: Check[]): void {
  for (const { name, ok, causes } of checks) {
    print(`${ok ? 'ok  ' : 'FAIL'}  ${name}`);
    for (const { problem, remedy } of causes) print(`      ${problem}\n      ${remedy}`);
  }
}
