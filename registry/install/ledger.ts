// What the installer knows of each package, beyond what the core reads. It lives in the `details` of its row.
import type { Permission } from "../../core/policy/permission.ts";
import type { Database } from "../../core/state/database.ts";
import { type Bundle, type Install, listInstalls, type PackageKind } from "../../core/state/installs.ts";
import { ClawError } from "../../sdk/protocol/error.ts";

/** How many earlier versions of a package stay on disk. */
export const KEPT_VERSIONS = 3;

/** One version of a package, as it was accepted. */
export interface Release {
  /** Counts from 1 in the order of first arrival, since a folder's versions may share a name or have none. */
  number: number;
  version?: string;
  /** What fetches exactly this version again. */
  spec: string;
  /** Of its archive, or of its own files where it came in none. */
  digest: string;
  /** The key that signed it. */
  publisherKey?: string;
  /** By principal. What is held beyond this, the owner added. */
  asked: Record<string, Permission[]>;
  powers?: string[];
  /** The core reads this one. */
  bundle?: Bundle;
  /** Its keys among the config's entries for its kind. */
  settingsKeys: string[];
  /** The `packages` of the lock file that npm wrote, for one that brought none. */
  dependencies?: Record<string, unknown>;
  /** Whether the owner let its native parts be built. */
  isBuilt?: boolean;
  revoked?: string;
}

export interface Details {
  current: Release;
  /** The last one in use first. */
  earlier: Release[];
  /** What an update fetches, with the range that the owner gave. */
  follows: string;
  isPinned: boolean;
  /** What its next version must be signed with. Going back to a version of an earlier key does not change it. */
  pinnedKey?: string;
}

export interface Installed extends Install, Details {}

export function listInstalled(db: Database, kind?: PackageKind): Installed[] {
  return listInstalls(db, kind).map((install) => {
    const row = db.get<{ details: string }>(
      "SELECT details FROM installs WHERE kind = ? AND id = ?",
      install.kind,
      install.id,
    );
    const current: Release = { number: 1, spec: install.source, digest: "", asked: {}, settingsKeys: [install.id] };
    const unknown: Details = { current, earlier: [], follows: install.source, isPinned: false };
    return { ...unknown, ...JSON.parse(row?.details ?? "{}"), ...install };
  });
}

export function findInstalled(db: Database, kind: PackageKind, id: string): Installed | undefined {
  return listInstalled(db, kind).find((each) => each.id === id);
}

export function saveInstalled(db: Database, installed: Installed): void {
  const { kind, id, source, folder, installedAt, revoked, bundle: _, ...details } = installed;
  const sql = `INSERT OR REPLACE INTO installs (kind, id, source, folder, installed_at, revoked, details)
    VALUES (?, ?, ?, ?, ?, ?, ?)`;
  db.run(sql, kind, id, source, folder, installedAt, revoked, JSON.stringify(details));
}

/** Only such a package can be signed, or revoked. */
export const isFromRegistry = (source: string): boolean => source.startsWith("clawhub:");

export function changedMeanwhile(id: string): ClawError {
  return new ClawError("INSTALL_CHANGED", `Another command changed "${id}" meanwhile`, "Run this one again");
}

export const principalsOf = ({ kind, id, current }: Installed): string[] =>
  kind === "hook" || current.bundle ? Object.keys(current.asked) : [`${kind}:${id}`];
