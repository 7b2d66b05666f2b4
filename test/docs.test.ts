import { execFileSync } from "node:child_process";
import { existsSync, globSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "./support/gateway.ts";
import { tempFolder } from "./support/temp.ts";

const read = (path) => readFileSync(path, "utf8");

test("the references are what `npm run reference` writes", () => {
  const folder = tempFolder();
  execFileSync(process.execPath, [join(ROOT, "scripts", "reference", "main.ts"), folder]);
  expect(readdirSync(folder)).toEqual(["cli.md", "config.md", "errors.md"]);
  for (const name of readdirSync(folder))
    expect(read(join(ROOT, "docs", "reference", name))).toBe(read(join(folder, name)));
});

test("every link in the manual leads to a file, and to a heading if it names one", () => {
  const prose = (path) => read(path).replace(/^```.*?^```/gms, "");
  const anchors = (path) =>
    [...prose(path).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\p{L}\d _-]/gu, "")
        .replaceAll(" ", "-"),
    );
  const pages = globSync(["README.md", "docs/**/*.md", "extensions/*/README.md"], { cwd: ROOT });
  const broken = pages.flatMap((page) => {
    const from = join(ROOT, page);
    const links = prose(from)
      .replace(/`[^`\n]*`/g, "")
      .matchAll(/\]\((?!\w+:)([^)#]*)(?:#([^)]*))?\)/g);
    return [...links].flatMap(([link, file, anchor]) => {
      const to = file ? join(dirname(from), file) : from;
      return existsSync(to) && (!anchor || anchors(to).includes(anchor)) ? [] : [`${page}: ${link}`];
    });
  });
  expect(pages.length).toBeGreaterThan(40);
  expect(broken).toEqual([]);
});
