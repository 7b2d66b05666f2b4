import type { Database } from "../../state/database.ts";
import type { Place } from "./settings.ts";

export interface AllowRule {
  /** A glob on the resolved program. */
  pattern: string;
  /** Only these arguments. Without it, any. */
  args?: string[];
  /** Further operands, but no options, may follow `args`. */
  anyOperands?: boolean;
  /** Only in this folder. */
  cwd?: string;
}

/** `node` is every node, and `node:<id>` one. */
export type RulePlace = Place | `node:${string}` | "*";

export interface AllowEntry {
  /** `*` is every agent. */
  agentId: string;
  place: RulePlace;
  rule: AllowRule;
}

/** In one order of keys, so that equal rules are equal text. */
const encode = ({ pattern, args, anyOperands, cwd }: AllowRule): string =>
  JSON.stringify({ pattern, args, anyOperands: anyOperands || undefined, cwd });

/** The programs that may run with no question. It lives in the database, where no agent can change it. */
export class Allowlist {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  rules(agentId: string, place: RulePlace): AllowRule[] {
    const sql = "SELECT rule FROM exec_allowlist WHERE agent_id IN (?, '*') AND place IN (?, ?, '*')";
    return this.#db.all<{ rule: string }>(sql, agentId, place, place.split(":")[0]).map(({ rule }) => JSON.parse(rule));
  }

  entries(): AllowEntry[] {
    const sql = "SELECT agent_id AS agentId, place, rule FROM exec_allowlist ORDER BY agent_id, place, rule";
    return this.#db.all<AllowEntry & { rule: string }>(sql).map((row) => ({ ...row, rule: JSON.parse(row.rule) }));
  }

  /** Returns how many were new. */
  add(agentId: string, place: RulePlace, rules: AllowRule[]): number {
    return this.#change("INSERT OR IGNORE INTO exec_allowlist VALUES (?, ?, ?)", agentId, place, rules);
  }

  /** Returns how many there were. */
  remove(agentId: string, place: RulePlace, rules: AllowRule[]): number {
    const sql = "DELETE FROM exec_allowlist WHERE agent_id = ? AND place = ? AND rule = ?";
    return this.#change(sql, agentId, place, rules);
  }

  #change(sql: string, agentId: string, place: string, rules: AllowRule[]): number {
    const db = this.#db;
    return db.commit(() => rules.reduce((sum, rule) => sum + db.run(sql, agentId, place, encode(rule)).changes, 0));
  }
}
