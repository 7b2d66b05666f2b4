import { execFileSync } from "node:child_process";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { readSkillAt } from "../../../../core/context/skills/skill-file.ts";
import { skillId } from "../../../../core/context/skills/skill-id.ts";
import { readSkillFile } from "../../../../registry/package/skill-folder.ts";
import { skillText } from "../../../support/skill-home.ts";
import { tempFolder } from "../../../support/temp.ts";

const read = (content, name = "SKILL.md") => readSkillFile(tempFolder({ [name]: content }), "folder");

test("a file with no frontmatter, in small letters, is named for its folder and described by its first prose", () => {
  const text = "# Tides\n\n![badge](b.svg)\n<!-- note -->\n\nHigh and low\nwater.\n\nMore.";
  expect(read(text, "skill.md")).toMatchObject({ name: "folder", description: "High and low water.", key: "folder" });
});

test("the keys for commands are read with dashes or underscores", () => {
  const more = "user-invocable: No\ndisable_model_invocation: true\ncommand_dispatch: tool\ncommand-tool: exec";
  expect(read(skillText("a", { more }))).toMatchObject({
    isUserInvocable: false,
    isModelInvocable: false,
    dispatchTool: "exec",
  });
  expect(read(skillText("a", { more: "command-tool: exec" })).dispatchTool).toBeUndefined();
});

test("a description loses what a person cannot see, and keeps emoji and other scripts", () => {
  const description = "潮汐 👩‍💻 <b>\u202e\u200b\u{e0041}\u001b tides";
  expect(read(skillText("a", { description })).description).toBe("潮汐 👩‍💻 <b> tides");
});

test("install specs that could pass for an option, a path or a URL are dropped", () => {
  const install = [
    { type: "Node", package: "@a/b@1.2.3", bins: "b" },
    { kind: "download", url: "https://tools.example/t.tgz", stripComponents: 1, os: ["macos"] },
    ...[
      { kind: "node", package: "--global" },
      { kind: "node", package: "file:../x" },
      { kind: "uv", package: "git+https://x/y" },
    ],
    ...[{ kind: "download", url: "file:///etc/passwd" }, { kind: "constructor" }, "npm"],
  ];
  expect(read(skillText("a", { metadata: { install } })).installSpecs).toMatchObject([
    { kind: "node", target: "@a/b@1.2.3", bins: ["b"] },
    { kind: "download", stripComponents: 1, os: ["darwin"] },
  ]);
});

test("garbled metadata costs a warning, and a wrong permissions block the skill", () => {
  expect(read(skillText("a", { more: 'metadata: {"openclaw": {' })).warning).toMatch("requirements are not known");
  const permissions = (block) => read(skillText("a", { more: `permissions:\n  ${block}` })).permissions;
  expect(permissions("net: [api.example.com]\n  packages: false")).toEqual({
    net: ["api.example.com"],
    packages: false,
  });
  expect(() => permissions("network: all")).toThrow('"permissions.network" is not a known key');
  expect(() => permissions("net: ['*']")).toThrow('"*"');
});

test.each([
  ["huge", "x".repeat(256_001), "over the limit of 256 kB"],
  ["empty", " \n", "is empty"],
  ["UTF-16", Buffer.from(`\ufeff${skillText("a")}`, "utf16le"), "not UTF-8"],
  ["Latin-1", Buffer.from(skillText("café"), "latin1"), "not UTF-8"],
])("a file that is %s is refused with the cause", (_, content, cause) => {
  expect(() => read(content)).toThrow(cause);
});

test("a FIFO is refused without waiting for a writer", () => {
  const folder = tempFolder();
  execFileSync("mkfifo", [join(folder, "SKILL.md")]);
  expect(() => readSkillFile(folder)).toThrow("not a regular file");
});

test("a link is followed inside the skill's folder only, even if the folder is swapped after it was found", () => {
  const top = tempFolder({ "in/README.md": skillText("inside"), "out/x": "", "private/SKILL.md": "planted" });
  symlinkSync("README.md", join(top, "in/SKILL.md"));
  symlinkSync("../private/SKILL.md", join(top, "out/SKILL.md"));
  symlinkSync("private", join(top, "swapped"));
  expect(readSkillFile(join(top, "in")).name).toBe("inside");
  expect(() => readSkillFile(join(top, "out"))).toThrow("leads out of its folder");
  expect(() => readSkillAt(join(top, "swapped/SKILL.md"), "swapped")).toThrow(/was moved|leads out/);
});

test("any folder's name gives an id that is its own id, and names in other scripts stay apart", () => {
  expect(["My Skill", "@ann/tides", "Café.v2"].map(skillId)).toEqual(["my-skill", "ann-tides", "cafe-v2"]);
  expect(new Set(["天气", "潮汐", "a天", "a潮", "..."].map(skillId)).size).toBe(5);
  const names = fc.oneof(fc.string({ unit: "grapheme" }), fc.string({ maxLength: 200, size: "max" }));
  const property = fc.property(names, (name) => {
    expect(skillId(name)).toMatch(/^[a-z0-9][a-z0-9_-]{0,63}$/);
    expect(skillId(skillId(name))).toBe(skillId(name));
  });
  fc.assert(property, { seed: 4 });
});
