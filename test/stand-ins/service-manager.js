// Stands in for `systemctl --user` and `loginctl`, as their manuals describe them. Its state is in $HOME/manager.
// A file named `absent` there makes it a machine with no user manager, and `no-linger` one that refuses lingering.
import { spawn } from "node:child_process";
import { appendFileSync, existsSync, mkdirSync, openSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const [program, ...all] = process.argv.slice(2);
const [verb, unit] = all.filter((word) => !word.startsWith("--"));
const state = (name) => join(process.env.HOME, "manager", name);
mkdirSync(state(""), { recursive: true });
appendFileSync(state("calls"), `${program} ${all.join(" ")}\n`);

function fail(message) {
  console.error(message);
  process.exit(1);
}

function mainPid() {
  try {
    const pid = Number(readFileSync(state(`${unit}.pid`), "utf8"));
    return /\) [^Z]/.test(readFileSync(`/proc/${pid}/stat`, "utf8")) ? pid : 0;
  } catch {
    return 0;
  }
}

function unitText() {
  const file = join(process.env.HOME, ".config", "systemd", "user", unit);
  return existsSync(file) ? readFileSync(file, "utf8") : fail(`Unit ${unit} not found.`);
}

const wordsOf = (key) =>
  [...unitText().matchAll(new RegExp(`^${key}=(.*)$`, "gm"))]
    .flatMap(([, line]) => [...line.matchAll(/"((?:\\.|[^"\\])*)"/g)])
    .map(([, word]) => word.replace(/%(.)/g, (_, next) => (next === "%" ? "%" : "?")).replace(/\\(.)/g, "$1"));

function start() {
  if (mainPid()) return;
  const [path, ...args] = wordsOf("ExecStart");
  const variables = wordsOf("Environment").map((pair) => pair.split(/=(.*)/s, 2));
  const { HOME, NODE_OPTIONS } = process.env;
  const journal = openSync(state("journal"), "a");
  const expanded = args.map((arg) => arg.replace(/\$(\$|\{\w+\})/g, (_, next) => (next === "$" ? "$" : "")));
  const env = { HOME, NODE_OPTIONS, ...Object.fromEntries(variables) };
  const child = spawn(path, expanded, { cwd: "/", env, detached: true, stdio: ["ignore", journal, journal] });
  writeFileSync(state(`${unit}.pid`), String(child.pid));
  child.unref();
}

const verbs = {
  "daemon-reload": () => {},
  enable: () => unitText() && writeFileSync(state(`${unit}.enabled`), ""),
  disable: () => unitText() && rmSync(state(`${unit}.enabled`), { force: true }),
  start,
  stop: () => mainPid() && process.kill(mainPid(), "SIGTERM"),
  show() {
    const pid = mainPid();
    console.log(`MainPID=${pid}\nActiveState=${pid ? "active" : "inactive"}\nSubState=${pid ? "running" : "dead"}`);
  },
  "show-user": () => console.log(`Linger=${existsSync(state("linger")) ? "yes" : "no"}`),
  "enable-linger": () =>
    existsSync(state("no-linger"))
      ? fail("Could not enable linger: Access denied")
      : writeFileSync(state("linger"), ""),
};

if (program === "systemctl" && !all.includes("--user")) fail("Only the user's manager may be used");
if (existsSync(state("absent"))) fail("Failed to connect to bus: No medium found");
(verbs[verb] ?? (() => fail(`Unknown command verb ${verb}.`)))();
