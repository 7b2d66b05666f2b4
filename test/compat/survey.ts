// `npm run compat [-- word…]`: installs real OpenClaw plugins from npm, unmodified, and has each do its main job against
// local stand-ins. It downloads first, and then runs where there is only loopback. Words choose plugins by name.
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { CLEAN_PATH, canIsolate, spawnIsolated } from "../bench/namespace.ts";
import { download } from "./mirror.ts";
import { PINNED } from "./pinned.ts";

const VITEST = join(import.meta.dirname, "..", "..", "node_modules", "vitest", "vitest.mjs");
const fileOf = ({ slug }) => join(import.meta.dirname, "plugins", `${slug}.ts`);

/** Gives each trial's result by its plugin's name. */
async function runTrials(plugins, isVerbose) {
  if (plugins.length === 0) return new Map();
  const home = mkdtempSync(join(tmpdir(), "claw-compat-"));
  const report = join(home, "report.json");
  const env = [`HOME=${home}`, `PATH=${CLEAN_PATH}`, "NO_COLOR=1", ...(isVerbose ? ["COMPAT_VERBOSE=1"] : [])];
  const reporters = ["--reporter=default", "--reporter=json", `--outputFile=${report}`];
  const vitest = [VITEST, "run", "--config", join(import.meta.dirname, "vitest.config.ts"), ...reporters];
  try {
    await once(spawnIsolated(["env", "-i", ...env, process.execPath, ...vitest, ...plugins.map(fileOf)]), "exit");
    const { testResults } = JSON.parse(readFileSync(report, "utf8"));
    return new Map(testResults.flatMap((file) => file.assertionResults).map((result) => [result.title, result]));
  } finally {
    rmSync(home, { recursive: true, force: true });
  }
}

function rowOf(plugin, result, complaint) {
  const {
    job = "",
    fails = complaint && `npm cannot get it: ${complaint}`,
    needs,
    installs,
    isPartial,
  } = result?.meta ?? {};
  const works = result?.status === "passed";
  const error = result ? result.failureMessages?.[0]?.split("\n")[0].slice(0, 300) : "Not tried";
  const answer = (isSo) => (result ? (isSo ? "yes" : "no") : "");
  const note = (works ? needs : (fails ?? error)) ?? "";
  const { name, version, downloads, kind } = plugin;
  const cells = [
    `\`${name}\``,
    version,
    downloads.toLocaleString("en-US"),
    kind,
    answer(installs),
    job,
    works && isPartial ? "in part" : answer(works),
    note,
  ];
  return {
    line: `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`,
    kind,
    installs,
    works,
    isPartial,
    fails,
  };
}

const { values, positionals: words } = parseArgs({ allowPositionals: true, options: { verbose: { type: "boolean" } } });
const chosen = PINNED.filter(
  ({ name, slug }) => words.length === 0 || words.some((word) => `${name} ${slug}.ts`.includes(word)),
);
if (chosen.length === 0) throw new Error(`No plugin fits ${words.join(", ")}. See test/compat/pinned.ts`);
if (!canIsolate()) throw new Error("The survey needs Linux with user namespaces, `unshare` and `ip`");

const complaints = new Map(chosen.map((plugin) => [plugin.name, download(plugin)]));
const ready = chosen.filter((plugin) => !complaints.get(plugin.name) && existsSync(fileOf(plugin)));
const results = await runTrials(ready, values.verbose);
const rows = chosen.map((plugin) => rowOf(plugin, results.get(plugin.name), complaints.get(plugin.name)));
const working = rows.filter(({ works, isPartial }) => works && !isPartial);

console.log("\n| Plugin | Version | Downloads a month | Kind | Installs | Main job | Does it | Note |");
console.log(`|${"---|".repeat(8)}\n${rows.map(({ line }) => line).join("\n")}\n`);
console.log(
  `Of ${rows.length} plugins, ${rows.filter(({ installs }) => installs).length} install and ${working.length} do their ` +
    `main job, ${working.filter(({ kind }) => kind === "channel").length} of them channels.`,
);
// A known failure is a result. Any other is a fault, and so is a known one that has gone.
process.exitCode = rows.every(({ works, fails }) => works !== Boolean(fails)) ? 0 : 1;
