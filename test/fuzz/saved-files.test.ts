// Files as editors, phones and Windows save them. Each gives the clean file's result, or a message that names the cause.
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { checkWorkspaces } from "../../clients/cli/doctor/workspace.ts";
import { BootstrapReader } from "../../core/context/prompt/bootstrap.ts";
import { readEnds } from "../../core/context/prompt/long-notes.ts";
import { parseSkillFile } from "../../core/context/skills/skill-file.ts";
import { readManifest } from "../../core/host/catalogue/manifest.ts";
import { Home } from "../../core/host/home.ts";
import { formatIssue } from "../../core/state/config/issue.ts";
import { readConfig } from "../../core/state/config/load.ts";
import { homePaths } from "../../core/state/paths.ts";
import { hasTask } from "../../extensions/heartbeat/rules.ts";
import { appendLines } from "../../extensions/memory-core/append.ts";
import { readNote } from "../../extensions/memory-core/get.ts";
import { Notes } from "../../extensions/memory-core/notes.ts";
import boot from "../../hooks/boot-md/handler.ts";
import { readHookPackage } from "../../registry/package/hook-package.ts";
import { readSkillFile } from "../../registry/package/skill-folder.ts";
import { withoutLapsed } from "../../sdk/protocol/memory-entries.ts";
import { tempFolder } from "../support/temp.ts";

const SAME = {
  "a BOM": (text) => `\ufeff${text}`,
  CRLF: (text) => text.replaceAll("\n", "\r\n"),
  "CR alone": (text) => text.replaceAll("\n", "\r"),
  "no last line end": (text) => text.trimEnd(),
  "blank lines around it": (text) => `\n\n${text}\n\n`,
};
const utf16 = (text) => Buffer.from(`\ufeff${text}`, "utf16le");

function config(name, bytes) {
  const home = tempFolder({ [name]: bytes });
  const { loaded, errors } = readConfig(homePaths({ CLAW_HOME: home }), {}, home);
  const issues = [...errors, ...loaded.warnings].map((issue) => formatIssue({ ...issue, file: name }));
  return { ...loaded, issues };
}

function orIssue({ issues }, value) {
  if (issues.length > 0) throw new Error(issues[0]);
  return value;
}

/** Stands for a workspace of one file. */
const holding = (name, content) => ({
  list: async () => [{ name }],
  stat: async () => ({ size: Buffer.byteLength(content) }),
  read: async (_path, { offset = 0, length = Infinity } = {}) => Buffer.from(content).subarray(offset, offset + length),
  append: () => expect.unreachable(),
});

async function inPrompt(name, bytes) {
  const [{ text }] = await new BootstrapReader().read(tempFolder({ [name]: bytes }), 1000, true, () =>
    holding(name, bytes),
  );
  if (text.includes("could not be read")) throw new Error(text);
  return text;
}

const HEAD =
  `---\nname: tides\ndescription: José's tides\nmetadata:\n  openclaw:\n    events: ["command:new"]\n` +
  `    requires:\n      anyBins: ["jq"]\nuser-invocable: "false"\n---\nText\n`;
const NOTE = "# José\n- Porto\n- Away (expires: 2020-02-03)\n";

describe.each([
  [
    "openclaw.json",
    "// José\n{\n  gateway: { port: 18790 },\n}\n",
    (bytes, read = config("openclaw.json", bytes)) => orIssue(read, read.config.gateway.port),
    18790,
  ],
  [
    ".env",
    '# José\nA=1\nexport B="x y"\n',
    (bytes, read = config(".env", bytes)) => orIssue(read, read.env),
    { A: "1", B: "x y" },
  ],
  [
    "a manifest",
    '// José\n{\n  "id": "tides"\n}\n',
    (bytes) => readManifest(tempFolder({ "openclaw.plugin.json": bytes })).id,
    "tides",
  ],
  ["SKILL.md", HEAD, (bytes) => readSkillFile(tempFolder({ "skill.MD": bytes })).requires.anyBins, ["jq"]],
  [
    "HOOK.md",
    HEAD,
    (bytes) => readHookPackage(tempFolder({ "Hook.md": bytes, "handler.js": "" })).description,
    "José's tides",
  ],
  ["SOUL.md", NOTE, (bytes) => inPrompt("soul.md", bytes), NOTE.trim()],
  [
    "HEARTBEAT.md",
    "# José\n<!-- none -->\n- [x] Done\n",
    async (bytes) => hasTask(await inPrompt("HEARTBEAT.md", bytes)),
    false,
  ],
  [
    "a note",
    NOTE,
    async (bytes) =>
      withoutLapsed([await readNote({ workspace: holding("a.md", bytes) }, "a.md")], Date.now(), "UTC")[0].trim(),
    "# José\n- Porto",
  ],
  [
    "BOOT.md",
    NOTE,
    (bytes) =>
      new Promise((resolve, reject) => {
        const call = {
          workspace: holding("Boot.md", bytes),
          startRun: ({ message }) => resolve(message.split("\n\n")[1]),
        };
        boot({ timestamp: new Date() }, { call }).catch(reject);
      }),
    NOTE.trim(),
  ],
])("%s", (_, clean, read, expected) => {
  test("is read alike with a BOM, any line ends and blank lines", async () => {
    for (const [name, save] of Object.entries(SAME)) expect(await read(save(clean)), name).toEqual(expected);
  });

  test("in UTF-16 or Latin-1 is named as not UTF-8", async () => {
    for (const bytes of [utf16(clean), utf16(clean).swap16(), Buffer.from(clean, "latin1")])
      await expect(async () => read(bytes)).rejects.toThrow("is not UTF-8 text");
  });
});

test.each([
  ["typographic quotes", HEAD.replace(/"([^"]*)"/g, "“$1”").replace("tides", "‘tides’")],
  [
    "JSON with typographic quotes",
    HEAD.replace(/metadata:.*"\]/s, "metadata: {“openclaw”: {“requires”: {“anyBins”: [“jq”]}}}"),
  ],
  ["keys in another letter case", HEAD.replace(/\w+:\s/g, (key) => key.toUpperCase())],
  ["tabs", HEAD.replaceAll("  ", "\t")],
  ["no-break spaces", HEAD.replaceAll("  ", "\u00a0 ")],
  ["all of its keys indented", HEAD.replace(/^(?!---|Text|$)/gm, "  ")],
  ["comments and blank lines", HEAD.replace(/\n(?!Text|$)/g, " \n\n# A comment\n")],
])("frontmatter with %s gives the clean file's skill", (_, text) => {
  expect(parseSkillFile(text, "other")).toEqual(parseSkillFile(HEAD, "other"));
});

test("a host in typographic quotes is refused, and not taken for a foreign name", () => {
  expect(() => parseSkillFile("---\npermissions:\n  net: [“a.example”]\n---\n", "a")).toThrow("typographic quotes");
});

test("in .env, a blank value does not take the next line, nor a second file's BOM a name", () => {
  expect(config(".env", "A= \nB=1\n\ufeffC\t=\t2 # two\nD='a#b\nc'\n")).toMatchObject({
    env: { A: "", B: "1", C: "2", D: "a#b\nc" },
    issues: [],
  });
});

test.each([
  ["A=“hunter2”", "has typographic quotes"],
  ['A="hunter2\nB="1"', "has a quote that does not end"],
  ["A=hunter#2", "has a # that cuts its value short"],
  ["A=hunter2\u00a0", "has a no-break space"],
  ["A: hunter2", "sets no variable"],
  ["set A=hunter2", "sets no variable"],
  ['$env:A="hunter2"', "sets no variable"],
])("in .env, %j is named by its line, without its value", (line, cause) => {
  const { issues } = config(".env", `Z='one\ntwo'\n${line}\n`);
  expect(issues).toEqual([expect.stringContaining(`.env:3: ${cause}`)]);
  expect(issues[0]).not.toContain("hunter");
});

test.each(["utf16le", "latin1"])("nothing is added to a note in %s, which that would spoil", async (encoding) => {
  const adding = appendLines({ workspace: holding("a.md", Buffer.from(NOTE, encoding)) }, "memory/a.md", ["- More"]);
  await expect(adding).rejects.toThrow("memory/a.md is not UTF-8 text");
});

test.each([0, 1, 2, 3])(
  "a long note is not taken for another encoding where a read cuts a character (%i)",
  async (shift) => {
    const padding = "a".repeat(shift);
    const workspace = holding("a.md", Buffer.from(`${padding}${"🦀".repeat(70_000)}${padding}`));
    expect(await readEnds(workspace, "a.md", 1000)).toMatch(/^a*🦀+\n\[Shortened.*\n🦀+a*$/u);
    expect(await appendLines({ workspace: { ...workspace, append() {} } }, "memory/a.md", ["- More"])).toBe(
      "memory/a.md",
    );
  },
);

test("a note in UTF-16, too large or of too many lines is named and not indexed, while its neighbour is", async () => {
  const contents = { "memory/a.md": utf16(NOTE), "memory/b.md": "\n".repeat(16_000_000), "memory/c.md": NOTE };
  const files = Object.entries(contents).map(([path, { length }]) => ({ path, stamp: path, size: length }));
  files.push({ path: "memory/d.md", stamp: "d", size: 2 ** 24 + 1 });
  const workspace = {
    watch: async () => ({ isWhole: true, files, removed: [], refused: [] }),
    readMany: async (paths) => paths.map((path) => (contents[path] ? Buffer.from(contents[path]) : null)),
  };
  const stored = [];
  const store = { stamps: async () => new Map(), remove() {}, put: (documents) => stored.push(...documents) };
  const notes = new Notes(store, { extraPaths: [], sources: ["memory"], chunking: { tokens: 400, overlap: 80 } });
  await notes.sync({ workspace, context: { workspaceDir: "/workspace" } });
  expect([...notes.problems.values()]).toEqual([
    "memory/a.md is not UTF-8 text. Save it as UTF-8",
    "memory/b.md has over 500000 lines. Split it",
    "memory/d.md is larger than 16 MiB. Split it",
  ]);
  expect(stored.filter(({ chunks }) => chunks.length > 0).map(({ path }) => path)).toEqual(["memory/c.md"]);
});

test("the doctor names instructions and notes in another encoding", () => {
  const files = {
    "SOUL.md": Buffer.from(NOTE, "latin1"),
    "USER.md": NOTE,
    "memory/a.md": utf16(NOTE),
    "a.png": utf16(""),
  };
  const workspace = tempFolder(files);
  const home = new Home({ CLAW_HOME: tempFolder({ "openclaw.json": { agents: { defaults: { workspace } } } }) });
  expect(checkWorkspaces(home).map(({ message }) => message.split(" ")[0])).toEqual([
    join(workspace, "SOUL.md"),
    join(workspace, "memory/a.md"),
  ]);
  home.db.close();
});
