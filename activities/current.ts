import { createRequire } from 'node:module';
import type * as sdk from '@temporalio/activity';

const load = createRequire(import.meta.url);

/** On Node 20 an `import` of this CommonJS package, which the worker also requires, at times left `Context` undefined. */
export function currentActivity(): sdk.Context {
  return (load('@temporalio/activity') as typeof sdk).Context.current();
}
