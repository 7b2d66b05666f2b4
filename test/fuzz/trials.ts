// Tries the parsers' limits from both sides. It names each trial first, since a cap ends it without a word.
// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the variables of configs and shells
import assert from "node:assert/strict";
import { hash } from "node:crypto";
import { mkdirSync, writeFileSync, writeSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { parseSkillFile } from "../../core/context/skills/skill-file.ts";
import { partsOf } from "../../core/gateway/channels/text/parts.ts";
import { readManifest } from "../../core/host/catalogue/manifest.ts";
import { readLine } from "../../core/policy/exec/line.ts";
import { addressesIn } from "../../core/policy/flow/addresses.ts";
import { readConfig } from "../../core/state/config/load.ts";
import { parseFrontmatter } from "../../core/state/frontmatter.ts";
import { homePaths } from "../../core/state/paths.ts";
import { toGeminiSchema } from "../../extensions/google/schema.ts";
import { incomingOf } from "../../extensions/signal/incoming.ts";
import { readPackageText } from "../../registry/analysis/package-text.ts";
import { readArchive } from "../../registry/package/archive.ts";
import { readHookPackage } from "../../registry/package/hook-package.ts";
import { packFiles } from "../../registry/package/pack.ts";
import { readSkillFile } from "../../registry/package/skill-folder.ts";
import { renderMarkdown } from "../../registry/server/pages/readme.ts";
import { checkSizes } from "../../registry/server/publish/contents.ts";
import { encodeFrame, FrameReader } from "../../sdk/protocol/framing.ts";
import { checkJsonBounds } from "../../sdk/protocol/json-bounds.ts";
import { fitToolSchema } from "../../sdk/provider/tool-schema.ts";
import { sized } from "../support/size.ts";
import { MIB, table, times } from "./inputs.ts";

const HUGE = sized(2, 50) * MIB;
let folders = 0;

function folderWith(files) {
  const folder = join(process.argv[2], `${++folders}`);
  mkdirSync(folder);
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
  return folder;
}

const nested = (depth) => "[".repeat(depth) + "]".repeat(depth);
const archive = async (format, files) => readArchive(await packFiles(files, format));
const file = (path, size = 0) => ({ path, bytes: Buffer.alloc(size) });

function config(files) {
  const home = folderWith(files);
  const { errors, loaded } = readConfig(homePaths({ CLAW_HOME: home }), {}, home);
  return [...errors, ...loaded.warnings].map(({ message }) => message).join();
}

const manifest = (text) => void readManifest(folderWith({ "openclaw.plugin.json": text }));
const lastPart = (text, rules = {}) =>
  partsOf(text, { textLimit: 4000, ...rules })
    .at(-1)
    .text.match(/too long/)?.[0];
const laughs = (count) =>
  `---\nx:\n  a0: &a0 [1, 2]\n${times(count, (at) => `  a${at + 1}: &a${at + 1} [*a${at}, *a${at}]\n`).join("")}---\n`;

/** What is tried, an amount just under its limit, one far past it, what the latter says, and how. The former says nothing. */
const LIMITS = [
  ["a config's size", MIB, HUGE, /larger than 1 MiB/, (size) => config({ "openclaw.json": "{}".padEnd(size) })],
  ["a .env's size", MIB, HUGE, /larger than 1 MiB/, (size) => config({ ".env": "A=".padEnd(size, "a") })],
  [
    "a config's variables",
    10,
    200_000,
    /over 1000000 characters, the last being A/,
    (count) => config({ ".env": `A=${"a".repeat(100_000)}`, "openclaw.json": `{env:{B:"${"${A}".repeat(count)}"}}` }),
  ],
  [
    "a config's depth",
    62,
    400_000,
    /nested levels/,
    (depth) => config({ "openclaw.json": `{env:{a:${nested(depth)}}}` }).match(/nest.*/)?.[0],
  ],
  [
    "includes in a row",
    10,
    100,
    /10 includes deep/,
    (depth) =>
      config({
        "openclaw.json": '{$include:"1"}',
        ...Object.fromEntries(times(depth, (at) => [at + 1, at + 1 < depth ? `{$include:"${at + 2}"}` : "{}"])),
      }),
  ],
  [
    "includes in all",
    256,
    sized(1000, 50_000),
    /number 257/,
    (count) => config({ "openclaw.json": `{$include:[${'"a",'.repeat(count)}]}`, a: "{}" }),
  ],
  ["a manifest's size", 256 * 1024, HUGE, /256 KiB/, (size) => manifest('{"id":"a"}'.padEnd(size))],
  [
    "a manifest's depth",
    98,
    2000,
    /nested over 100/,
    (depth) => manifest(`{"id":"a","configSchema":{"a":${nested(depth)}}}`),
  ],
  [
    "a SKILL.md's size",
    256_000,
    HUGE,
    /256 kB/,
    (size) => void readSkillFile(folderWith({ "SKILL.md": "a".repeat(size) })),
  ],
  [
    "frontmatter",
    31_990,
    250_000,
    /32000 characters/,
    (size) => void parseSkillFile(`---\na: ${"a".repeat(size)}\n---\n`, "a"),
  ],
  [
    "YAML aliases",
    2,
    sized(40, 500),
    /string/,
    (count) => (typeof parseFrontmatter(laughs(count)).fields.x).replace("object", ""),
  ],
  ["JSON's depth", 100, 5_000_000, /nested over 100/, (depth) => checkJsonBounds(nested(depth))],
  ["JSON's values", 499_999, 5_000_000, /500000 values/, (count) => checkJsonBounds(`[${"0,".repeat(count)}0]`)],
  ["a reply's length", 200_000, 4_000_000, /too long/, (size) => lastPart("word ".repeat(size / 5))],
  [
    "a reply's messages",
    1000,
    sized(2000, 90_000),
    /too long/,
    (count) => lastPart("a\n".repeat(count), { textLimit: 64, maxLines: 1 }),
  ],
  [
    "table cells",
    sized(20, 223),
    10_000,
    /no table/,
    (side) => (renderMarkdown(table(side), String).text.includes("<table") ? "" : "no table"),
  ],
  [
    "addresses",
    2000,
    sized(4000, 200_000),
    /2000 read/,
    (count, read = addressesIn(times(count, (at) => `https://a.example/${at}`).join(" "))) =>
      read.length < count && `${read.length} read`,
  ],
  [
    "a command's programs",
    256,
    sized(1000, 20_000),
    /256 programs/,
    (count) => void readLine("ls;".repeat(count), "/", {}),
  ],
  [
    "a command's wrappers",
    8,
    sized(100, 20_000),
    /nested too deeply/,
    (count) => void readLine(`${"env ".repeat(count)}ls`, "/", {}),
  ],
  [
    "xargs's marks",
    2,
    1000,
    /cannot be known/,
    (count) => readLine(`xargs ${"-Ia ".repeat(count)}ls`, "/", {}).doubts[0],
  ],
  [
    "a command's expansions",
    1000,
    25_000,
    /too many expansions/,
    (count) => readLine(`: ${"${a}".repeat(count - 1)}`, "/", {}).doubts[0],
  ],
  [
    "an archive's folders",
    39,
    300,
    /40 nested/,
    async (depth) => void (await archive("tgz", [file(`${"a/".repeat(depth - 1)}a`)])),
  ],
  [
    "an archive's names",
    255,
    20_000,
    /255 bytes/,
    async (size) => void (await archive("zip", [file("a".repeat(size))])),
  ],
];

const skill = (head) => parseSkillFile(`---\n${head}\n---\n`, "a");
const fromSignal = (fields) =>
  incomingOf(
    { sourceNumber: "+15550000002", dataMessage: { timestamp: 1, message: "a", ...fields } },
    "+15550000001",
    {},
  );
const checked = async (count, size) =>
  (await readPackageText(folderWith(Object.fromEntries(times(count, (at) => [`${at}.md`, "a".repeat(size)])))))
    .warnings[0]?.message;
/** For a limit past which the rest is left out. */
const keeping =
  (lengthOf) =>
  (amount, length = lengthOf(amount)) =>
    length < amount && `${length} kept`;

const lastFolders = (line) => readLine(`${line} ls`, "/", {}).starts.at(-1).folders;
const markedIn = (schema) => JSON.stringify(schema).split("marked").length - 1;
const MARKED = { type: "object", description: "marked" };

const LARGE_LIMITS = [
  ["a command's changes of folder", 16, 200, /unknown/, (count) => !lastFolders("cd /a &&".repeat(count)) && "unknown"],
  [
    "a command's possible folders",
    7,
    15,
    /unknown/,
    (count) => !lastFolders(times(count, (at) => `cd /${at};`).join("")) && "unknown",
  ],
  [
    "the actions of find",
    16,
    5000,
    /cannot be known/,
    (count) => readLine(`find . ${"-exec ls ';' ".repeat(count)}`, "/", {}).doubts[0],
  ],
  [
    "a tool's schema",
    33,
    100_000,
    /^33 kept/,
    keeping((depth) =>
      markedIn(fitToolSchema(times(depth, Number).reduce((a) => ({ ...MARKED, properties: { a } }), {}))),
    ),
  ],
  [
    "a schema's references",
    200,
    50_000,
    /^200 kept/,
    keeping((count) => {
      const properties = Object.fromEntries(times(count, (at) => [at, { $ref: "#/$defs/a" }]));
      return markedIn(toGeminiSchema({ type: "object", properties, $defs: { a: MARKED } }));
    }),
  ],
  [
    "a chat's text",
    200_000,
    5_000_000,
    /^200000 kept/,
    keeping((size) => fromSignal({ message: "a".repeat(size) }).text.length),
  ],
  [
    "a chat's attachments",
    20,
    100_000,
    /^20 kept/,
    keeping(
      (count) =>
        fromSignal({ attachments: times(count, (at) => ({ id: `${at}`, contentType: "a/b" })) }).attachments.length,
    ),
  ],
  [
    "a HOOK.md's size",
    MIB,
    HUGE,
    /larger than 1 MiB/,
    (size) =>
      void readHookPackage(
        folderWith({
          "HOOK.md": '---\nmetadata: {"openclaw":{"events":["command:new"]}}\n---\n'.padEnd(size),
          "handler.js": "",
        }),
      ),
  ],
  [
    "a list in frontmatter",
    100,
    4000,
    /^100 kept/,
    keeping(
      (count) =>
        skill(`metadata: {"openclaw":{"requires":{"bins":[${times(count, (at) => `"${at}"`)}]}}}`).requires.bins.length,
    ),
  ],
  [
    "a skill's description",
    1024,
    30_000,
    /^102\d kept/,
    keeping((size) => skill(`description: ${"a".repeat(size)}`).description.length),
  ],
  [
    "a skill's installers",
    20,
    900,
    /^20 kept/,
    keeping(
      (count) =>
        skill(`metadata: {"openclaw":{"install":[${times(count, () => '{"kind":"node","package":"a"}')}]}}`)
          .installSpecs.length,
    ),
  ],
  [
    "an archive's paths",
    3,
    30,
    /768 a path/,
    async (count) => void (await archive("zip", [file(times(count, () => "a".repeat(255)).join("/"))])),
  ],
  ["the checked files", 5000, 6000, /more than 5000 files/, (count) => checked(count, 0)],
  ["the checked text", 8, 30, /more than 16 MiB/, (count) => checked(count, 2 * MIB)],
  [
    "an upload's files",
    2000,
    100_000,
    /2000 files/,
    (count) => checkSizes(times(count, () => ({ path: "a", size: 1 }))),
  ],
  ["an upload's size", 5, 1000, /50 MiB/, (count) => checkSizes(times(count, () => ({ path: "a", size: 10 * MIB })))],
  [
    "a sandbox's message",
    32 * MIB,
    256 * MIB,
    /over the limit/,
    (size) =>
      void [...new FrameReader().read(encodeFrame({ channel: 0, json: "", bytes: Buffer.alloc(size) }, Infinity))],
  ],
  [
    "an archive's size",
    MIB,
    500 * MIB,
    /120 MiB an archive/,
    async (size) => void (await readArchive(Buffer.concat([await packFiles([file("a")], "tgz")], size))),
  ],
  [
    "a zip's expansion",
    16 * MIB,
    250 * MIB,
    /expansion bomb/,
    async (size) => void (await archive("zip", [file("a", size)])),
  ],
  [
    "a tarball's expansion",
    0,
    600,
    /expansion bomb|256 MiB unpacked/,
    async (count) =>
      void (await readArchive(
        Buffer.concat([
          await packFiles([file("a", 15 * MIB)], "tgz"),
          ...Array(count).fill(gzipSync(Buffer.alloc(16 * MIB))),
        ]),
      )),
  ],
  [
    "an archive's entries",
    19_999,
    60_000,
    /20000 files/,
    async (count) =>
      void (await archive(
        "tgz",
        times(count, (at) => file(hash("sha1", `${at}`))),
      )),
  ],
  [
    "a checked file",
    2 * MIB,
    HUGE,
    /larger than 2 MiB/,
    async (size) => (await readPackageText(folderWith({ "a.md": "a".repeat(size) }))).warnings[0]?.message,
  ],
];

for (const [name, under, past, says, attempt] of [...LIMITS, ...sized([], LARGE_LIMITS)]) {
  writeSync(1, `${name}\n`);
  const outcome = (amount) => Promise.try(attempt, amount).catch((error) => `${error.code}: ${error.message}`);
  assert.equal((await outcome(under)) || "", "");
  assert.match(await outcome(past), says);
}

writeSync(1, "done\n");
