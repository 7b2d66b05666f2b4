import type { Home } from "../../core/host/home.ts";
import type { HomePaths } from "../../core/state/paths.ts";
import type { Ledger } from "./ledger.ts";
import type { Move, Relocation } from "./relocation.ts";
import type { Report } from "./report.ts";
import type { Fields, Source } from "./source.ts";

/** What the steps know of OpenClaw's config. */
export interface Origin {
  /** As OpenClaw had it, with variables substituted. */
  config: Fields;
  agents: SourceAgent[];
  /** Other files and folders in the source that the config names. */
  moves: Move[];
  /** The config's own files. */
  files: string[];
}

export interface SourceAgent {
  id: string;
  isDefault: boolean;
  /** Its keys and, in 2026.9, its database. */
  folder: string;
  /** `to` is `from` for one that is used where it lies. Undefined for one that cannot be used. */
  workspace: Move | undefined;
}

/** One pass over the source. The first is a rehearsal on a copy of claw's state, and gives the review. */
export interface Task {
  source: Source;
  relocation: Relocation;
  origin: Origin;
  /** In a rehearsal, the copy. */
  home: Home;
  /** Always the real home's. A rehearsal only reads there. */
  paths: HomePaths;
  isRehearsal: boolean;
  ledger: Ledger;
  report: Report;
}
