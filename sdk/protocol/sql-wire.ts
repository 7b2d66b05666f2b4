// How statements and rows travel between an extension and its database: as JSON, with the blobs beside it.
import type { SqlParameter, SqlValue } from "./storage.ts";

/** A blob is its place among the message's bytes. */
export type WireValue = string | number | null | [start: number, end: number];
/** Each statement's text is sent once, however often a batch runs it. */
export type WireRequest = { texts: string[]; steps: [text: number, params: WireValue[]][] };
export type WireResult = { columns: string[]; rows: WireValue[][]; changes: number; lastInsertRowid: number };
export type WireFailure = { code: string; message: string; remedy?: string | undefined };

/** Collects the blobs of one message. */
export class BlobWriter {
  readonly #blobs: Uint8Array[] = [];
  #length = 0;

  toWire(value: SqlParameter): WireValue {
    if (!ArrayBuffer.isView(value)) return typeof value === "boolean" ? Number(value) : (value ?? null);
    this.#blobs.push(new Uint8Array(value.buffer, value.byteOffset, value.byteLength));
    this.#length += value.byteLength;
    return [this.#length - value.byteLength, this.#length];
  }

  join(): Uint8Array {
    const bytes = new Uint8Array(this.#length);
    let offset = 0;
    for (const blob of this.#blobs) {
      bytes.set(blob, offset);
      offset += blob.length;
    }
    return bytes;
  }
}

export const fromWire = (value: WireValue, bytes: Uint8Array = new Uint8Array()): SqlValue =>
  Array.isArray(value) ? new Uint8Array(bytes.subarray(value[0], value[1])) : value;
