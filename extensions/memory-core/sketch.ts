// 128 bytes that stand for an embedding, so that finding the near ones need not read megabytes of vectors.

const BITS = 1024;
const WORDS = BITS / 32;

/** The signs of the vector after a fixed random rotation. The more bits two sketches share, the nearer their vectors. */
export function sketchOf(vector: Float32Array): Uint8Array {
  const size = Math.max(BITS, 2 ** Math.ceil(Math.log2(vector.length)));
  const values = new Float32Array(size);
  values.set(vector);
  let seed = 1;
  // Twice, since one round leaves a vector with few non-zero numbers too regular.
  for (let round = 0; round < 2; round++) {
    for (let index = 0; index < size; index++) {
      seed = (Math.imul(seed, 1_664_525) + 1_013_904_223) | 0;
      if (seed < 0) values[index] = -(values[index] ?? 0);
    }
    hadamard(values);
  }
  const sketch = new Uint8Array(BITS / 8);
  for (let bit = 0; bit < BITS; bit++) {
    if ((values[bit] ?? 0) > 0) sketch[bit >> 3] = (sketch[bit >> 3] ?? 0) | (1 << (bit & 7));
  }
  return sketch;
}

/** The sketches of some chunks, end to end. */
export interface Sketches {
  ids: number[];
  bits: Uint32Array;
}

function ones(word: number): number {
  const pairs = word - ((word >>> 1) & 0x5555_5555);
  const nibbles = (pairs & 0x3333_3333) + ((pairs >>> 2) & 0x3333_3333);
  return Math.imul((nibbles + (nibbles >>> 4)) & 0x0f0f_0f0f, 0x0101_0101) >>> 24;
}

/** The ids of the `limit` that differ from this vector's sketch in the fewest bits. */
export function nearest(pages: Sketches[], vector: Float32Array, limit: number): number[] {
  const own = new Uint32Array(sketchOf(vector).buffer);
  const byDistance: number[][] = [];
  for (const { ids, bits } of pages) {
    ids.forEach((id, index) => {
      let distance = 0;
      for (let at = 0; at < WORDS; at++) distance += ones((own[at] ?? 0) ^ (bits[index * WORDS + at] ?? 0));
      byDistance[distance] ??= [];
      byDistance[distance]?.push(id);
    });
  }
  const found: number[] = [];
  for (const ids of byDistance) if (ids && found.length < limit) found.push(...ids.slice(found.length - limit));
  return found;
}

function hadamard(values: Float32Array): void {
  for (let span = 1; span < values.length; span *= 2) {
    for (let start = 0; start < values.length; start += 2 * span) {
      for (let index = start; index < start + span; index++) {
        const one = values[index] ?? 0;
        const other = values[index + span] ?? 0;
        values[index] = one + other;
        values[index + span] = one - other;
      }
    }
  }
}
