import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { additionTo, onlyAdding } from "../../../core/host/workspace/only-adding.ts";
import { WorkspaceView } from "../../../core/host/workspace/view.ts";
import { homePaths } from "../../../core/state/paths.ts";
import { tempFolder } from "../../support/temp.ts";

test.each([
  ["- a\n", "- a\n\n- a\n", "\n- a\n"],
  ["- a", "- b", "\n- b\n"],
  ["# Day\r\n- a\r\n", "# Day\n\n- b\n- a\n", "- b\r\n"],
  ["- a\n", "", ""],
])("a file that holds %j and is written as %j gains %j", (old, wanted, addition) => {
  expect(additionTo(old, wanted)).toBe(addition);
});

test("a file is neither replaced, copied over nor removed, and new ones can be made", async () => {
  const folder = tempFolder();
  const root = join(folder, "workspace");
  mkdirSync(root);
  writeFileSync(join(root, "MEMORY.md"), "- Old\n");
  const grants = [{ principal: "plugin:files", workspace: "rw", protectedFiles: "rw" }];
  const own = { home: homePaths({ HOME: folder }), hidden: [], readOnly: [], protectedFolders: () => [] };
  const view = new WorkspaceView({ root, grants, ...own, audit() {} });
  const methods = ["stat", "read", "append", "copy"].map((name) => [name, view[name].bind(view)]);
  const files = onlyAdding(Object.fromEntries(methods));

  await files.write("memory/new.md", Buffer.from("- New"));
  await files.write("MEMORY.md", Buffer.from("- New"));
  await expect(files.copy("memory/new.md", "MEMORY.md")).rejects.toThrow("may only add");
  await expect(files.remove("MEMORY.md")).rejects.toThrow("may only add");
  await files.copy("MEMORY.md", "copy.md");
  expect(readFileSync(join(root, "copy.md"), "utf8")).toBe("- Old\n- New\n");
});
