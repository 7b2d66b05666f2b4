// Feeds the parsers input that is made to be slow. It names each first, since a cap ends it without a word.
// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the variables of a server's entry
import assert from "node:assert/strict";
import { mkdtempSync, writeSync } from "node:fs";
import { join } from "node:path";
import { readsOnlyInput } from "../../core/policy/exec/safe-bins.ts";
import { readPlainYaml } from "../../core/state/plain-yaml.ts";
import { sized } from "../support/size.ts";
import { MIB, stretched, table } from "./inputs.ts";
import { feed, TARGETS } from "./targets.ts";

const newFolder = () => mkdtempSync(join(process.argv[2], "input-"));

const [OPENING, CLOSING] = ["---\nname: a\nmetadata: ", "\n---\n"];
/** Each was once slow, or overflowed the stack. The last figure is a length at which that is still certain. */
const SLOW = [
  ["SKILL.md", [`${OPENING}\n  a: `, "- ", ": ", "", CLOSING], 16_000],
  ["a reply for Telegram", ["", "**", "a", "**"], 100_000],
  ["a reply for Telegram", ["", table(250)], 100_000],
  ["a package's README", ["", table(250)], 128_000],
  ["a reply's tags", ["a", "_", "", "", "a"], 1_000_000],
  ["a message's addresses", ["https://", "a"], 16_000_000],
  ["a chat's message", ["", "“"], 400_000],
  ["a skill's script", ["x \\\n", `${'"'.repeat(6)}${"a".repeat(30)}\\\n`], 2 * MIB],
  ["a server's entry", ["{", "\n", "", "", "}"], 500_000],
  ["a server's entry", ['{"name":"a","command":"a","args":["', "${a:-", "", "", '"]}'], 500_000],
  ["a package's source", ["git+https://a.example/", "/", "", "", "a"], 400_000],
];

for (const [name, shape, length] of SLOW) {
  writeSync(1, `${name} of ${JSON.stringify(shape).slice(0, 80)}\n`);
  await feed(name, stretched(shape, length), newFolder());
}

// Longer than any that reaches them, where a quadratic cost would still fit under the cap.
writeSync(1, "an option of head; blank lines in YAML\n");
assert.equal(readsOnlyInput("head", [{ text: `-n${"0".repeat(MIB)}-`, isKnown: true }]), false);
assert.equal(readPlainYaml(`\n  a: b${"\n".repeat(400_000)}  c: d`), undefined);

for (const [name, { samples, size }] of sized([], Object.entries(TARGETS))) {
  writeSync(1, `${name} at its largest\n`);
  await feed(name, stretched(["", `${samples[0]}\n`], size), newFolder());
}
writeSync(1, "done\n");
