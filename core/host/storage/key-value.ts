// The key-value stores of all holders, in claw's own database. Each keeps a running total, so its quota costs no scan.
import { ClawError } from "../../../sdk/protocol/error.ts";
import { STORE_LIMITS } from "../../../sdk/protocol/storage.ts";
import type { Grantee } from "../../policy/grant-store.ts";
import type { Database } from "../../state/database.ts";

type Entry = [key: string, json: string | null];

/** Charged for each key, so that many small entries fill the quota as they fill the disk. */
const ROW_BYTES = 64;
const MIB = 1024 * 1024;
const OWN = "store = (SELECT id FROM stores WHERE principal = ? AND source = ?)";

const sizeOf = ([key, json]: Entry): number =>
  json === null ? 0 : ROW_BYTES + Buffer.byteLength(key) + Buffer.byteLength(json);

function checkSizes(entries: Entry[]): void {
  let total = 0;
  for (const entry of entries) {
    const [key, json] = entry;
    // SQLite would store it altered, and two keys would become one.
    if (!key.isWellFormed()) throw new ClawError("INVALID_KEY", "A key holds half a character", "Cut it elsewhere");
    if (Buffer.byteLength(json ?? "") > STORE_LIMITS.valueBytes) {
      const message = `The value of ${JSON.stringify(key)} is over the limit of ${STORE_LIMITS.valueBytes / MIB} MiB`;
      throw new ClawError("VALUE_TOO_LARGE", message, "Split it, or keep it in claw.database");
    }
    total += sizeOf(entry);
  }
  if (total <= STORE_LIMITS.bytesAtOnce) return;
  const message = `One update may hold at most ${STORE_LIMITS.bytesAtOnce / MIB} MiB`;
  throw new ClawError("VALUE_TOO_LARGE", message, "Change less at once");
}

export class KeyValue {
  readonly #db: Database;
  readonly #holder: [principal: string, source: string];

  constructor(db: Database, { principal, source }: Grantee) {
    this.#db = db;
    this.#holder = [principal, source];
  }

  get(key: string): string | null {
    const sql = `SELECT json FROM stored WHERE ${OWN} AND key = ?`;
    return this.#db.get<{ json: string }>(sql, ...this.#holder, key)?.json ?? null;
  }

  list(prefix = "", after = "", limit = Infinity): { entries: [string, string][]; hasMore: boolean } {
    const sql = `SELECT key, json FROM stored WHERE ${OWN} AND key >= max(?, ?) ORDER BY key`;
    const entries: [string, string][] = [];
    let bytes = 0;
    for (const { key, json } of this.#db.iterate<{ key: string; json: string }>(sql, ...this.#holder, prefix, after)) {
      if (key === after) continue;
      if (!key.startsWith(prefix)) break;
      bytes += sizeOf([key, json]);
      const isFull = entries.length >= Math.min(limit, STORE_LIMITS.keysAtOnce) || bytes > STORE_LIMITS.bytesAtOnce;
      if (isFull) return { entries, hasMore: true };
      entries.push([key, json]);
    }
    return { entries, hasMore: false };
  }

  /** False, with nothing changed, unless all is as expected. */
  update(changes: Entry[], expected: Entry[]): boolean {
    checkSizes(changes);
    const db = this.#db;
    return db.commit(() => {
      const holds = ([key, json]: Entry): boolean => this.get(key) === json;
      // By key, so that naming one large value many times cannot have it read as often.
      if (![...new Map(expected)].every(holds)) return false;
      const sql = "INSERT INTO stores (principal, source) VALUES (?, ?) ON CONFLICT DO UPDATE SET bytes = bytes";
      const store = db.get(`${sql} RETURNING id, bytes`, ...this.#holder) as { id: number; bytes: number };
      let { bytes } = store;
      for (const [key, json] of changes) {
        const dropping = "DELETE FROM stored WHERE store = ? AND key = ? RETURNING bytes";
        const size = sizeOf([key, json]);
        bytes += size - (db.get<{ bytes: number }>(dropping, store.id, key)?.bytes ?? 0);
        if (json !== null) db.run("INSERT INTO stored VALUES (?, ?, ?, ?)", store.id, key, size, json);
      }
      if (bytes > STORE_LIMITS.totalBytes) {
        const message = `The store of ${this.#holder[0]} would pass its quota of ${STORE_LIMITS.totalBytes / MIB} MiB`;
        throw new ClawError("STORAGE_FULL", message, "Delete what is no longer needed");
      }
      db.run("UPDATE stores SET bytes = ? WHERE id = ?", bytes, store.id);
      return true;
    });
  }
}
