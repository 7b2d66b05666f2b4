// 128 bytes that stand for an embedding, so that finding the near ones need not read megabytes of vectors.

const BITS = 1024;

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
