import { signal } from "@preact/signals";

/** Whose files and memory are shown. Undefined is the default agent. */
export const chosenAgent = signal<string | undefined>(undefined);

export interface Entry {
  /** Relative to the workspace. */
  name: string;
  kind: "file" | "directory" | "other";
  size: number;
  updatedAtMs: number;
}

export interface WorkspaceFile {
  name: string;
  missing: boolean;
  content?: string;
  encoding?: "utf8" | "base64";
  hash?: string;
  redacted?: boolean;
}

export const baseName = (path: string): string => path.replace(/\/$/, "").replace(/^.*\//s, "");
