import { createRequire } from 'node:module';

export const PREVIOUS_CLIENT_VERSION = '2.1.288';

/** The executable of an older real client, as a machine that has not upgraded yet would have it. */
export const PREVIOUS_CLIENT = createRequire(import.meta.url).resolve(
  `previous-client-${process.platform}-${process.arch}/claude`,
);
