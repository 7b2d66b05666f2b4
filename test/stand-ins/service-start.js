// Starts the unit in the file that is named, as systemd.service(5) describes it, and prints its process id.
import { spawn } from "node:child_process";
import { openSync, readFileSync } from "node:fs";

const [file, journalFile] = process.argv.slice(2);

const wordsOf = (key) =>
  [...readFileSync(file, "utf8").matchAll(new RegExp(`^${key}=(.*)$`, "gm"))]
    .flatMap(([, line]) => [...line.matchAll(/"((?:\\.|[^"\\])*)"/g)])
    .map(([, word]) => word.replace(/%(.)/g, (_, next) => (next === "%" ? "%" : "?")).replace(/\\(.)/g, "$1"));

const [path, ...args] = wordsOf("ExecStart");
const variables = wordsOf("Environment").map((pair) => pair.split(/=(.*)/s, 2));
const { HOME, NODE_ARGS, NODE_OPTIONS, NODE_COMPILE_CACHE } = process.env;
const journal = openSync(journalFile, "a");
const expanded = args.map((arg) => arg.replace(/\$(\$|\{\w+\})/g, (_, next) => (next === "$" ? "$" : "")));
const env = { HOME, NODE_OPTIONS, NODE_COMPILE_CACHE, ...Object.fromEntries(variables) };
const child = spawn(path, [...JSON.parse(NODE_ARGS), ...expanded], {
  cwd: "/",
  env,
  detached: true,
  stdio: ["ignore", journal, journal],
});
process.stdout.write(String(child.pid));
child.unref();
