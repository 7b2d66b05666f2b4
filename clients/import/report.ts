// What an import did, or would do.
import type { PackageKind } from "../../core/state/installs.ts";
import { describeError, errorCode } from "../../sdk/protocol/error.ts";

export type Kind =
  "config" | "variable" | "credential" | "file" | "session" | "sender" | "rule" | "job" | "state" | PackageKind;

export interface Item {
  kind: Kind;
  name: string;
}

export type Remark = Item & { reason: string };

/** A setting of OpenClaw's that is not applied, and the command that would apply it. */
export interface Offer {
  key: string;
  reason: string;
  command: string;
}

export class Report {
  readonly imported: Item[] = [];
  /** How many items an earlier import has brought, or claw had anyway. */
  unchanged = 0;
  /** What came in another form, or needs a step more. */
  readonly notes: Remark[] = [];
  readonly offers: Offer[] = [];
  readonly leftBehind: Remark[] = [];
  /** Each as `channel:id`. */
  readonly owners: string[] = [];
  readonly guests: string[] = [];

  add(kind: Kind, name: string): void {
    this.imported.push({ kind, name });
  }

  note(kind: Kind, name: string, reason: string): void {
    this.notes.push({ kind, name, reason });
  }

  leave(kind: Kind, name: string, reason: string): void {
    this.leftBehind.push({ kind, name, reason });
  }

  /** One item that cannot be read or taken does not hold up the others. */
  attempt<T>(kind: Kind, name: string, work: () => T): T | undefined {
    try {
      return work();
    } catch (error) {
      this.fail(kind, name, error);
      return undefined;
    }
  }

  /** A full disk is no fault of the item, and ends the import. */
  fail(kind: Kind, name: string, error: unknown): void {
    if (/^(ENOSPC|EDQUOT|SQLITE_FULL)$/.test(String(errorCode(error)))) throw error;
    this.leave(kind, name, describeError(error));
  }
}
