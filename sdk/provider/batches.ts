export interface BatchLimits {
  texts: number;
  /** Of UTF-8, in all. No token is shorter than a byte, so a service's limit in tokens is safe to give here. */
  bytes?: number;
}

/** Splits texts, in order, into as few requests as the limits allow. One text past `bytes` goes alone. */
export function batchesOf(texts: string[], { texts: most, bytes = Number.POSITIVE_INFINITY }: BatchLimits): string[][] {
  const encoder = new TextEncoder();
  const batches: string[][] = [];
  let size = 0;
  for (const text of texts) {
    const batch = batches.at(-1);
    const { length } = encoder.encode(text);
    size += length;
    if (batch && batch.length < most && size <= bytes) {
      batch.push(text);
    } else {
      batches.push([text]);
      size = length;
    }
  }
  return batches;
}
