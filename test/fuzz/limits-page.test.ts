import { globSync } from "node:fs";
import { expect, test } from "vitest";
import { NOT_LIMITS, OTHER_PAGES, OWN_ROWS, ROOT, ROWS, read } from "./rows.ts";

const [KiB, MiB, GiB] = [2 ** 10, 2 ** 20, 2 ** 30];
const UNITS = { KiB, MiB, GiB, kB: 1000, million: 1e6, s: 1000, minutes: 60_000, hours: 3_600_000 };
const FOLDERS = "core,sdk,registry,clients,compat,extensions,hooks,on-demand,bin";
const exclude = ["**/node_modules", "sdk/testing"];
const SOURCES = globSync(`{${FOLDERS}}/**/*.{ts,tsx,js}`, { cwd: ROOT, exclude }).map((path) => ({
  stem: `/${path.replace(/\.\w+$/, "")}`,
  text: read(path),
}));
const sourcesOf = (file) => SOURCES.filter(({ stem }) => stem.endsWith(`/${file}`));

/** The number that a file gives to a constant or a key. Names with `*` between them give their product. */
function valueIn([file, name]) {
  if (name.includes("*")) return name.split("*").reduce((product, each) => product * valueIn([file, each]), 1);
  const pattern = new RegExp(String.raw`\b${name}(?:: number =| =|:) ((?:[\d_.*/\- ]|MIB|\([\d* ]+\))+)`, "g");
  const found = sourcesOf(file).flatMap(({ text }) => [...text.matchAll(pattern)].map(([, written]) => written));
  const written = found.find((each) => /\d/.test(each))?.split("//")[0];
  const unit = { KIB: KiB, MB: MiB }[name.split("_").at(-1)] ?? 1;
  return written ? unit * new Function("MIB", `return ${written}`)(MiB) : `${file} has no ${name}`;
}

function expectFigures(text, { what, figures }) {
  const written = [...text.matchAll(/\b(\d+(?:[,.]\d+)*)(?: (\w+))?/g)].map(
    ([, digits, unit]) => digits.replaceAll(",", "") * (UNITS[unit] ?? 1),
  );
  const inCode = figures.map((places) => places.map(valueIn));
  expect
    .soft(
      written.map((figure, at) => figures[at]?.map(() => figure)),
      what,
    )
    .toEqual(inCode);
}

/** The numbers in a file that are named like limits: constants, and the keys of those that are objects. */
function limitsIn(text) {
  const constants = [...text.matchAll(/^\s*(?:export )?const ([A-Z][A-Z\d_]*)(?:: [^=]+)? = (\{[^}]*|[\d(A-Z].*)/gm)];
  return constants
    .filter(([, name]) => /(^|_)(MAX|MOST|LIMITS?|CAPS?|QUOTA|BUDGET|KEPT)(_|$)/.test(name))
    .flatMap(([, name, value]) => (value[0] === "{" ? (value.match(/\w+(?=: \d)/g) ?? []) : name));
}

const [TABLES] = read("docs/limits.md").split("## On other pages");
const ON_THE_PAGE = [...TABLES.matchAll(/^\| (?!What \|)(.+?) \| (.+?) \|/gm)];

test("each limit in the docs names tests that go past it", () => {
  expect(OWN_ROWS.map(({ what }) => what)).toEqual(ON_THE_PAGE.map(([, what]) => what));
  expect(ROWS.filter(({ trials }) => trials.length === 0)).toEqual([]);
  const trials = ROWS.flatMap((row) => row.trials);
  expect(trials.filter(({ file, title }) => !read(file).includes(title))).toEqual([]);
});

test("each figure in docs/limits.md is the code's", () => {
  for (const [index, [, , limit]] of ON_THE_PAGE.entries()) expectFigures(limit, OWN_ROWS[index]);
});

test("each limit on another page is the code's, and docs/limits.md leads to that page", () => {
  for (const row of OTHER_PAGES) {
    const [, page, words] = /^(\S+): (.+)/.exec(row.what);
    expect.soft(read(`docs/${page}`).replace(/\s+/g, " ").includes(words), row.what).toBe(true);
    expect.soft(read("docs/limits.md").includes(`](${page}`), page).toBe(true);
    expectFigures(words, row);
  }
});

test("each constant that is named like a limit is in the docs, or in not-limits.txt under a reason", () => {
  const placesOf = (places) => places.flatMap(([file, name]) => sourcesOf(file).map(({ stem }) => `${stem}:${name}`));
  const named = new Set(placesOf([...ROWS.flatMap(({ figures }) => figures.flat()), ...NOT_LIMITS]));
  const all = new Set(SOURCES.flatMap(({ stem, text }) => limitsIn(text).map((name) => `${stem}:${name}`)));
  expect.soft([...all.difference(named)], "Add these to test/fuzz/rows.txt or not-limits.txt").toEqual([]);
  const gone = NOT_LIMITS.filter((place) => !placesOf([place]).some((each) => all.has(each)));
  expect(gone, "Take these out of test/fuzz/not-limits.txt").toEqual([]);
});
