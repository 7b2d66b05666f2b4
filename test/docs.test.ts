import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { addContributedVerbs } from "../clients/cli/contributed-verbs.ts";
import { createProgram } from "../clients/cli/program.ts";
import { formatIssues } from "../core/state/config/issue.ts";
import { readConfig } from "../core/state/config/load.ts";
import { homePaths } from "../core/state/paths.ts";
import { ROOT } from "./support/gateway.ts";
import { commandsIn, pages } from "./support/manual.ts";
import { tempFolder } from "./support/temp.ts";

const read = (path) => readFileSync(path, "utf8");

test("the references are what `npm run reference` writes", () => {
  const folder = tempFolder();
  execFileSync(process.execPath, [join(ROOT, "scripts", "reference", "main.ts"), folder]);
  expect(readdirSync(folder)).toEqual(["cli.md", "config.md", "errors.md", "fields.md"]);
  for (const name of readdirSync(folder))
    expect(read(join(ROOT, "docs", "reference", name))).toBe(read(join(folder, name)));
});

test("every link in the manual leads to a file, and to a heading if it names one", () => {
  const anchors = (path) =>
    [...pages.find(({ name }) => join(ROOT, name) === path).prose.matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\p{L}\d _-]/gu, "")
        .replaceAll(" ", "-"),
    );
  const broken = pages.flatMap(({ name, prose }) => {
    const from = join(ROOT, name);
    const links = prose.replace(/`[^`\n]*`/g, "").matchAll(/\]\((?!\w+:)([^)#]*)(?:#([^)]*))?\)/g);
    return [...links].flatMap(([link, file, anchor]) => {
      const to = file ? join(dirname(from), file) : from;
      return existsSync(to) && (!anchor || anchors(to).includes(anchor)) ? [] : [`${name}: ${link}`];
    });
  });
  expect(pages.length).toBeGreaterThan(40);
  expect(broken).toEqual([]);
});

/** The words that are no verb or option of `command`. `a|b` is either, and `…` or `<verb>` is any. */
function strangeWords(command, [word, ...rest]) {
  if (word === undefined) return [];
  if (command.commands.length > 0 && /^[a-z]/.test(word))
    return word.split("|").flatMap((verb) => {
      const below = command.commands.find((each) => [each.name(), ...each.aliases()].includes(verb));
      if (below) return strangeWords(below, rest);
      return verb === "…" ? [] : [verb];
    });
  if (command.commands.length > 0 && /^[…<]/.test(word)) return [];
  const usual = command.commands.find((each) => each.name() === command._defaultCommandName);
  const known = [...command.options, ...(usual?.options ?? [])].flatMap(({ long, short }) => [long, short]);
  const flags = [word, ...rest].join(" ").match(/(?<=^|[\s[|])--?[a-z][\w-]*/gi) ?? [];
  return flags.filter((flag) => flag !== "--help" && !known.includes(flag));
}

test("every command in the manual has real verbs and options", () => {
  const program = createProgram();
  const home = tempFolder();
  addContributedVerbs(program, { HOME: home, CLAW_HOME: home });
  const faultsIn = (page) =>
    commandsIn(page).flatMap((words) =>
      strangeWords(program, words).map((word) => `${page.name}: ${word} in claw ${words.join(" ")}`),
    );
  const wrong = {
    name: "wrong",
    prose: "`claw cron add|ad`\n| `claw models …` | Does |\n|---|---|\n| `status [--chek]` | |\n",
    blocks: [{ language: "sh", code: "cd x && claw agent -m 'not --this' --mesage hi   # nor --this\n" }],
  };
  expect(faultsIn(wrong).map((fault) => fault.split(" ")[1])).toEqual(["ad", "--chek", "--mesage"]);
  expect(pages.flatMap(commandsIn).length).toBeGreaterThan(800);
  expect(pages.flatMap(faultsIn)).toEqual([]);
});

test("every config in the manual is valid as it stands, and has no key that claw does not act on", () => {
  const folder = tempFolder();
  const faultsIn = (code) => {
    const included = [...code.matchAll(/"(\w+\.json5)"/g)].map(([, name]) => [name, "{}"]);
    for (const [name, text] of [["openclaw.json", code], ...included]) writeFileSync(join(folder, name), text);
    const { errors, loaded } = readConfig(homePaths({ CLAW_HOME: folder }), {}, folder);
    return formatIssues([...errors, ...loaded.warnings.filter(({ variable }) => !variable)]);
  };
  const examples = pages.flatMap(({ name, blocks }) =>
    blocks.filter(({ language }) => language === "json5").map(({ code }) => ({ name, faults: faultsIn(code) })),
  );
  expect(faultsIn("{ gateway: { prot: 1 } }")).toContain("gateway.prot");
  expect(examples.length).toBeGreaterThan(15);
  expect(examples.filter(({ faults }) => faults)).toEqual([]);
});
