import { sha256 } from '@noble/hashes/sha2.js';
import { createView, utf8ToBytes } from '@noble/hashes/utils.js';

export interface Random {
  /** In [0, 1). */
  uniform(): number;
  below(bound: number): number;
  shuffle<Item>(items: readonly Item[]): Item[];
}

export function normal(random: Random): number {
  return Math.sqrt(-2 * Math.log(1 - random.uniform())) * Math.cos(2 * Math.PI * random.uniform());
}

/**
 * A stream fixed by its key (sfc32, seeded by SHA-256). Registered schedules are replayed from it, so
 * its output must never change.
 */
export function seededRandom(...key: (string | number)[]): Random {
  // Not node:crypto, which a workflow cannot import.
  const seed = createView(sha256(utf8ToBytes(JSON.stringify(key))));
  let a = seed.getInt32(0);
  let b = seed.getInt32(4);
  let c = seed.getInt32(8);
  let counter = seed.getInt32(12);

  const uniform = () => {
    const output = (a + b + counter) | 0;
    counter = (counter + 1) | 0;
    a = b ^ (b >>> 9);
    b = (c + (c << 3)) | 0;
    c = (((c << 21) | (c >>> 11)) + output) | 0;
    return (output >>> 0) / 2 ** 32;
  };
  return {
    uniform,
    below: (bound) => Math.floor(uniform() * bound),
    shuffle: (items) =>
      items
        .map((item) => ({ item, rank: uniform() }))
        .sort((x, y) => x.rank - y.rank)
        .map(({ item }) => item),
  };
}
