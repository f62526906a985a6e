// A thread that fills the index. It is built to dist/indexer.js.
import { workerData } from 'node:worker_threads';
import { digestOf, ignoringFailure, type IndexEntry } from './index-entry.ts';

export interface IndexerData {
  entries: IndexEntry[];
  /** How many of the entries have been taken, by all threads together. */
  taken: Int32Array;
}

const { entries, taken } = workerData as IndexerData;
for (let entry; (entry = entries[Atomics.add(taken, 0, 1)]);) ignoringFailure(() => digestOf(entry));
