// Between claw and the layer that runs an OpenClaw plugin inside that plugin's container.
import type { Manifest } from "./manifest.ts";

/** The layer's `claw.config`. Each key of the plugin's is a placeholder here. */
export interface LayerSettings extends Record<string, unknown> {
  id: string;
  root: string;
  pluginConfig: Record<string, unknown>;
  /** Those of its secrets that have a value. */
  env: Record<string, string>;
  /** The default agent's. */
  agentId: string;
  workspaceDir: string;
  /** Whether that folder is mounted for it. */
  hasWorkspace: boolean;
  slots: { memory: string; contextEngine: string };
  gatewayPort: number;
  /** `tools.web.search.provider`, unless searching is off. */
  searchProvider?: string | undefined;
  /** What its manifest has of all that it registers. */
  recorded: Manifest["contributes"];
}

/** What one run of `register` showed. These are the plugin's own words, and get no more trust than a manifest. */
export interface Recording extends Pick<Manifest, "contributes" | "permissions" | "kind"> {
  /** What it used that claw lacks or the sandbox forbids. Each completes "It". */
  troubles: string[];
  /** Why its code did not load. */
  loadFailure?: string | undefined;
  /** What `register` threw, which a setting may yet mend. */
  failure?: string | undefined;
}

/** The key of its store at which the layer lists the troubles that came up in use. */
export const TROUBLES_KEY = "claw.troubles";
