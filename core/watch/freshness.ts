import type { Preflight } from '../results.ts';

/** What a verdict is about. When any of it changes, the verdict is stale. */
export interface Conditions {
  client_version: string;
  applied: Preflight['applied'];
}

export function whatDiffers(then: Conditions, now: Conditions): string[] {
  const describe = ({ model, effort }: Conditions['applied'][string]) =>
    `${model} at ${effort ?? 'no'} effort`;
  const arms = Object.entries(now.applied).flatMap(([arm, applied]) => {
    const before = then.applied[arm];
    return !before || describe(before) === describe(applied)
      ? []
      : [`${arm} was ${describe(before)} and is now ${describe(applied)}`];
  });
  const client =
    then.client_version === now.client_version
      ? []
      : [`the client was ${then.client_version} and is now ${now.client_version}`];
  return [...client, ...arms];
}
