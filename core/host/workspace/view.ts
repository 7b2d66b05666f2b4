// The I/O behind the broker's `workspace.*` methods. Each finds its paths, records one decision, and only then acts.

import type { Dirent, Stats } from "node:fs";
import { join, relative, resolve } from "node:path";
import { setImmediate } from "node:timers/promises";
import { describeError, errorCode } from "../../../sdk/protocol/error.ts";
import { MAX_FILE_TRANSFER_BYTES } from "../../../sdk/protocol/limits.ts";
import type { DirectoryEntry, FileInfo } from "../../../sdk/protocol/methods.ts";
import type { Walked } from "../../../sdk/protocol/trees.ts";
import type { Access } from "../../policy/grant.ts";
import { ALLOW, enforce, type Refusal, type Verdict } from "../../policy/verdict.ts";
import { decideWorkspacePath, decideWorkspaceUse, refuseHidden, type WorkspaceRules } from "../../policy/workspace.ts";
import { resolveUserPath } from "../../state/paths.ts";
import { pour, readRange, replace, requireFile, withFile } from "./contents.ts";
import { explainFailure, MAX_LISTED_ENTRIES } from "./errors.ts";
import { failure } from "./folder.ts";
import { isHiddenTwin, loadRules, type WorkspaceScope } from "./rules.ts";
import { makeParents, type Place, rebase, walk } from "./walk.ts";

/** Skills and bootstrap files spell the workspace these ways, wherever it really is. */
const USUAL_ROOTS = ["~/.claw/workspace", "~/.openclaw/workspace"];

export type Found = Place & { rules: WorkspaceRules };
type Wanted = { path: string; access: Access; followLastLink?: boolean };

export interface Survey {
  verb: string;
  paths: string[];
  followLastLink?: boolean;
  /** What to record, where `paths` are only the way there. Their refusals are then not recorded. */
  inPlaceOf?: string[];
}

/** Carries a refusal out of a walk, to the one place that records it. */
class Refused extends Error {
  readonly verdict: Refusal;

  constructor(verdict: Refusal) {
    super(verdict.message);
    this.verdict = verdict;
  }
}

function demand(verdict: Verdict): void {
  if (verdict.kind === "deny") throw new Refused(verdict);
}

function kindOf(entry: Stats | Dirent | undefined): FileInfo["kind"] {
  if (entry?.isFile()) return "file";
  return entry?.isDirectory() ? "directory" : "other";
}

/** One caller's view of a workspace. It holds nothing open between calls. */
export class WorkspaceView {
  readonly #scope: WorkspaceScope;

  constructor(scope: WorkspaceScope) {
    this.#scope = scope;
  }

  /** Null when nothing is there. */
  async stat(path: string): Promise<FileInfo | null> {
    try {
      return await this.#run("stat", [{ path, access: "ro" }], async ({ path: real, stats, rules }) => {
        if (!stats) return null;
        const relativePath = relative(rules.root, real);
        return { path: real, relativePath, kind: kindOf(stats), size: stats.size, modifiedAt: stats.mtimeMs };
      });
    } catch (error) {
      if (errorCode(error) === "NOT_A_FOLDER" || errorCode(error) === "FILE_NOT_FOUND") return null;
      throw error;
    }
  }

  /** Sorted by name, without what the caller may not read. A link has the kind of its target, if that is inside. */
  list(path: string): Promise<DirectoryEntry[]> {
    return this.#run("list", [{ path, access: "ro" }], async (place) => {
      if (!place.stats?.isDirectory()) throw failure(place.stats ? "ENOTDIR" : "ENOENT");
      const folder = await place.folder.enter(place.name);
      const entries = await folder.entries(MAX_LISTED_ENTRIES).finally(() => folder.close());
      const listed: DirectoryEntry[] = [];
      for (const [index, entry] of entries.entries()) {
        // A huge folder must not hold up other sessions.
        if (index % 1000 === 999) await setImmediate();
        const kind = await this.#visibleKind(place.rules, join(place.path, entry.name), entry);
        if (kind) listed.push({ name: entry.name, kind });
      }
      return listed.sort((a, b) => (a.name < b.name ? -1 : 1));
    });
  }

  /** Gives fewer bytes than asked only at the end of the file. */
  read(path: string, range: { offset?: number | undefined; length?: number | undefined } = {}): Promise<Uint8Array> {
    const { offset = 0, length = Number.POSITIVE_INFINITY } = range;
    return this.#run("read", [{ path, access: "ro" }], (place) =>
      withFile(place, (file, { size }) => {
        const count = Math.max(0, Math.min(length, size - offset));
        if (count > MAX_FILE_TRANSFER_BYTES) throw failure("EFBIG");
        return readRange(file, offset, count);
      }),
    );
  }

  /** Makes parent folders, and replaces the file in one step. */
  write(path: string, bytes: Uint8Array): Promise<void> {
    return this.#run("write", [{ path, access: "rw" }], (place) => {
      if (bytes.byteLength > MAX_FILE_TRANSFER_BYTES) throw failure("EFBIG");
      if (path.endsWith("/")) throw failure("EISDIR");
      return replace(place, undefined, (file) => file.writeFile(bytes));
    });
  }

  /** Adds to the end of a file, or makes it, so that what another program writes meanwhile is not lost. */
  append(path: string, bytes: Uint8Array): Promise<void> {
    return this.#run("write", [{ path, access: "rw" }], async (place) => {
      if (bytes.byteLength > MAX_FILE_TRANSFER_BYTES) throw failure("EFBIG");
      if (path.endsWith("/")) throw failure("EISDIR");
      if (place.stats) requireFile(place.stats);
      await makeParents(place);
      if (await place.folder.append(place.name, bytes)) return;
      await withFile(place, (input, { size }) =>
        replace(place, undefined, (output) => pour(input, size, output).then(() => output.writeFile(bytes))),
      );
    });
  }

  /** As `write`, at any size. A new file gets the mode of its source. */
  copy(from: string, to: string): Promise<void> {
    const wanted: Wanted[] = [
      { path: from, access: "ro" },
      { path: to, access: "rw" },
    ];
    return this.#run("copy", wanted, (source, target) =>
      withFile(source, (input, stats) => {
        if (to.endsWith("/")) throw failure("EISDIR");
        return replace(target, stats, (output) => pour(input, stats.size, output));
      }),
    );
  }

  /** Removes a file, an empty folder, or a link and not its target. */
  remove(path: string): Promise<void> {
    return this.#run("remove", [{ path, access: "rw", followLastLink: false }], ({ folder, name, stats }) => {
      if (!stats) throw failure("ENOENT");
      if (name === ".") throw failure("EBUSY");
      return folder.remove(name, stats.isDirectory());
    });
  }

  /** Finds many paths for reading, with one record for all that are allowed. Answers with those that failed. */
  async survey(survey: Survey, visit: (path: string, place: Found) => Promise<void>): Promise<Walked["refused"]> {
    const { verb, paths, followLastLink = true, inPlaceOf } = survey;
    const failed: Walked["refused"] = [];
    if (paths.length === 0) return failed;
    const use = decideWorkspaceUse(this.#scope.grants, "ro", paths[0] as string);
    this.#record(verb, (inPlaceOf ?? paths).join(", "), use);
    const rules = await loadRules(this.#scope, "ro");
    for (const path of paths) {
      try {
        const place = await this.#find({ path, access: "ro", followLastLink }, rules);
        await visit(path, place).finally(() => place.folder.close());
      } catch (error) {
        if (errorCode(error) === "FOLDER_TOO_LARGE") throw error;
        if (error instanceof Refused && followLastLink && !inPlaceOf)
          this.#scope.audit(this.#decision(verb, path, error.verdict));
        failed.push({ path, message: describeError(explainFailure(error, `${verb} ${JSON.stringify(path)}`)) });
      }
    }
    return failed;
  }

  #decision(verb: string, target: string, verdict: Verdict): Parameters<WorkspaceScope["audit"]>[0] {
    return { principal: this.#scope.grants[0]?.principal ?? "unknown", action: `workspace.${verb}`, target, verdict };
  }

  #record(verb: string, target: string, verdict: Verdict): void {
    enforce(this.#scope.audit, this.#decision(verb, target, verdict));
  }

  async #run<Result>(
    verb: string,
    wanted: Wanted[],
    act: (first: Found, last: Found) => Promise<Result>,
  ): Promise<Result> {
    const { onUse } = this.#scope;
    const record = (verdict: Verdict): void => this.#record(verb, wanted.map(({ path }) => path).join(" -> "), verdict);
    const places: Found[] = [];
    try {
      try {
        for (const one of wanted) places.push(await this.#find(one));
      } catch (error) {
        record(error instanceof Refused ? error.verdict : ALLOW);
        throw error;
      }
      record(ALLOW);
      for (const [index, { access }] of wanted.entries()) await onUse?.((places[index] as Found).path, access, verb);
      return await act(places[0] as Found, places.at(-1) as Found);
    } catch (error) {
      throw explainFailure(error, `${verb} ${wanted.map(({ path }) => JSON.stringify(path)).join(" to ")}`);
    } finally {
      for (const { folder } of places) await folder.close();
    }
  }

  async #find({ path, access, followLastLink = true }: Wanted, loaded?: WorkspaceRules): Promise<Found> {
    demand(decideWorkspaceUse(this.#scope.grants, access, path));
    const rules = loaded ?? (await loadRules(this.#scope, access));
    const { root } = rules;
    const aliases = [resolve(this.#scope.root)];
    // A relative path starts at the root already, and means what it says even where the root is the user's home.
    const mayBeUsual = /^(~\/|\/)/.test(path) && !this.#scope.isProject;
    const usual = mayBeUsual ? USUAL_ROOTS.map((alias) => resolveUserPath(alias, root)) : [];
    const start = rebase(resolveUserPath(path, root), root, [...aliases, ...usual]);
    const check = (step: string): void => demand(decideWorkspacePath(rules, access, step, path));
    const place = await walk(start, { root, aliases, followLastLink, check });
    if (!place.stats || !isHiddenTwin(rules, place.stats)) return { ...place, rules };
    await place.folder.close();
    throw new Refused(refuseHidden(access, path));
  }

  async #visibleKind(rules: WorkspaceRules, path: string, entry: Dirent): Promise<FileInfo["kind"] | undefined> {
    const check = (step: string): void => demand(decideWorkspacePath(rules, "ro", step, entry.name));
    try {
      check(path);
      if (!entry.isSymbolicLink()) return kindOf(entry);
      const aliases = [resolve(this.#scope.root)];
      const target = await walk(path, { root: rules.root, aliases, followLastLink: true, check });
      await target.folder.close();
      return kindOf(target.stats);
    } catch (error) {
      return error instanceof Refused && error.verdict.code !== "OUTSIDE_WORKSPACE" ? undefined : "other";
    }
  }
}
