// Reads the text of a package, within limits. Links are not followed and nothing is run.
import { open, readdir } from "node:fs/promises";
import { join } from "node:path";
import { type Language, type Line, splitLines } from "./lines.ts";
import type { Warning } from "./warning.ts";

export const LIMITS = { entries: 5000, fileBytes: 2 * 1024 * 1024, totalBytes: 16 * 1024 * 1024 };

export interface TextFile {
  /** Relative to the package, with forward slashes. */
  path: string;
  language: Language;
  /** `main` is what the model reads first. A `sample` is a test, example or template, which ordinary use does not run. */
  role: "main" | "script" | "reference" | "sample";
  lines: Line[];
}

const LANGUAGES: [Language, extension: RegExp, shebang?: RegExp][] = [
  ["markdown", /\.(md|mdx|markdown|txt)$/i],
  ["shell", /\.(sh|bash|zsh|command|ps1|bat|cmd)$/i, /^#!.*\b(ba|z|da)?sh\b/],
  ["python", /\.py$/i, /^#!.*\b(python|uv)/],
  ["javascript", /\.[cm]?[jt]sx?$/i, /^#!.*\b(node|bun|deno|tsx)\b/],
];
const MAIN = /^(skills?|hook)\.md$/i;
const SAMPLE =
  /(^|\/)(tests?|__tests__|examples?|samples?|templates?|fixtures|assets|evals?|references?|docs)\/|(^|\/)(test[_-]|setup\.py$)|[._](test|spec|d)\.\w+$/i;
/** The first bytes of ELF, Mach-O, Windows and WebAssembly programs. */
const PROGRAM = /^(7f454c46|c[ef]faedfe|cafebabe|4d5a|0061736d)/;
const SOURCE_MAP = /^\{\s*"version":\s*3,/;
const HEAD_BYTES = 1024;

function languageOf(path: string, head: Buffer): Language {
  const start = head.toString("latin1", 0, 100);
  const found =
    LANGUAGES.find(([, extension]) => extension.test(path)) ?? LANGUAGES.find(([, , it]) => it?.test(start));
  return found?.[0] ?? "other";
}

function roleOf(path: string, language: Language): TextFile["role"] {
  if (MAIN.test(path)) return "main";
  if (language === "markdown") return "reference";
  return language === "other" || SAMPLE.test(path) ? "sample" : "script";
}

const unread = (file: string, why: string): Warning => ({
  code: "NOT_READ",
  severity: "warn",
  message: `Part of it was not checked: ${why}`,
  file,
});

/** Shallow files first, and the main file before all, so that a limit cuts off what matters least. */
async function listFiles(folder: string, warnings: Warning[]): Promise<string[]> {
  const paths: string[] = [];
  const folders = [""];
  let entries = 0;
  for (const parent of folders) {
    const found = await readdir(join(folder, parent), { withFileTypes: true });
    found.sort((a, b) => Number(MAIN.test(b.name)) - Number(MAIN.test(a.name)) || (a.name < b.name ? -1 : 1));
    for (const entry of found) {
      const path = parent + entry.name;
      if (++entries > LIMITS.entries) {
        warnings.push(unread(path, `it has more than ${LIMITS.entries} files and folders`));
        return paths;
      }
      if (entry.name === "node_modules") {
        warnings.push({ ...unread(path, "the libraries in node_modules are never read"), severity: "info" });
      } else if (entry.isFile()) paths.push(path);
      else if (!entry.isDirectory()) warnings.push(unread(path, "links and special files are not followed"));
      else if (entry.name !== ".git") folders.push(`${path}/`);
    }
  }
  return paths;
}

export async function readPackageText(folder: string): Promise<{ files: TextFile[]; warnings: Warning[] }> {
  const files: TextFile[] = [];
  const warnings: Warning[] = [];
  let left = LIMITS.totalBytes;
  const paths = await listFiles(folder, warnings);
  // A source map repeats its script on one line, where words that are far apart seem to belong together.
  const isSourceMap = (path: string): boolean => /\.[cm]?[jt]s\.map$/.test(path) && paths.includes(path.slice(0, -4));
  for (const path of paths) {
    const handle = await open(join(folder, path));
    try {
      const { buffer, bytesRead } = await handle.read(Buffer.alloc(HEAD_BYTES), 0, HEAD_BYTES, 0);
      const head = buffer.subarray(0, bytesRead);
      const language = languageOf(path, head);
      // A script is read whatever it holds, or one zero byte would hide it.
      if (language === "other" && head.includes(0)) {
        if (PROGRAM.test(head.toString("hex", 0, 4))) {
          const message = "It ships a compiled program, which cannot be checked";
          warnings.push({ code: "COMPILED_PROGRAM", severity: "warn", message, file: path });
        }
        continue;
      }
      if (language === "other" && isSourceMap(path) && SOURCE_MAP.test(head.toString("latin1"))) continue;
      const { size } = await handle.stat();
      if (size > LIMITS.fileBytes) warnings.push(unread(path, "a file is larger than 2 MiB"));
      else if (size > left) warnings.push(unread(path, "it holds more than 16 MiB of text"));
      else {
        left -= size;
        const lines = splitLines(new TextDecoder().decode(await handle.readFile()), language);
        files.push({ path, language, role: roleOf(path, language), lines });
      }
    } finally {
      await handle.close();
    }
  }
  return { files, warnings };
}
