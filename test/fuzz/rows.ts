// The limits in the docs, with where their figures stand in the code and which tests go past them.
import { readFileSync } from "node:fs";
import { join } from "node:path";

export const ROOT = join(import.meta.dirname, "..", "..");
export const read = (path: string): string => readFileSync(join(ROOT, path), "utf8");

export interface Trial {
  file: string;
  /** A part of its test's title, as that file has it. */
  title: string;
}

/** A constant or a key, and the end of its file's path without the extension. */
export type Place = [file: string, name: string];

export interface Row {
  what: string;
  /** For each figure, the places that hold it: none if it is Node's, a library's or has no name. */
  figures: Place[][];
  trials: Trial[];
}

/** A heading at the margin, and the lines that are indented below it. */
function blocksOf(name: string): string[][] {
  const text = read(`test/fuzz/${name}`).replace(/^(#.*)?\n/gm, "");
  return text
    .trim()
    .split(/\n(?=\S)/)
    .map((block) => block.split("\n  "));
}

/** Words such as `file:NAME`, `:NAME` in the same file, several of those with `=` between them, or `-`. */
function placesIn(line: string): Place[][] {
  let file = "";
  return (line.match(/\S+/g) ?? []).map((word) =>
    (word === "-" ? [] : word.split("=")).map((each) => {
      const [named, name = ""] = each.split(":");
      file = named || file;
      return [file, name];
    }),
  );
}

function rowsOf(name: string): Row[] {
  return blocksOf(name).map(([head = "", ...trials]) => {
    const [what = "", figures = ""] = head.split(" | ");
    return {
      what,
      figures: placesIn(figures),
      trials: trials.map((line) => {
        const [, file, title = ""] = /^(\S+): (.+)/.exec(line) ?? [];
        return { file: `test/${file}.ts`, title };
      }),
    };
  });
}

export const OWN_ROWS: Row[] = rowsOf("rows.txt");
export const OTHER_PAGES: Row[] = rowsOf("other-pages.txt");
export const ROWS: Row[] = [...OWN_ROWS, ...OTHER_PAGES];
export const NOT_LIMITS: Place[] = blocksOf("not-limits.txt").flatMap(([, ...lines]) => lines.flatMap(placesIn).flat());

/** These run in a process of their own, and all are this one test's. */
export const PARSER_TRIALS = {
  script: "test/fuzz/trials.ts",
  file: "test/fuzz/limits.test.ts",
  title: "parsers take what",
};
