// `npm run fuzz`: this folder at full size, and the other tests that its lists of limits name, all under caps. Then it
// says which limits were not tried.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { capMemory } from "./memory-cap.ts";
import { PARSER_TRIALS, ROOT, ROWS, type Trial } from "./rows.ts";

/** For each process, however far down. */
const CAPS = { memoryMb: 2048, cpuSeconds: 300 };

interface Report {
  testResults: { name: string; assertionResults: { fullName: string; status: string }[] }[];
}

async function runCapped(...args: string[]): Promise<Report["testResults"]> {
  const folder = mkdtempSync(join(tmpdir(), "claw-fuzz-"));
  const report = join(folder, "report.json");
  const capping = `ulimit -c 0 && ulimit -t ${CAPS.cpuSeconds} && exec "$@"`;
  const vitest = [process.execPath, "node_modules/.bin/vitest", "run", "--config=test/fuzz/vitest.config.ts"];
  const reporting = ["--reporter=default", "--reporter=json", `--outputFile.json=${report}`];
  const child = spawn("/bin/sh", ["-c", capping, "sh", ...vitest, ...reporting, ...args], {
    cwd: ROOT,
    stdio: "inherit",
  });
  const endWatch = capMemory(Number(child.pid), CAPS.memoryMb, (name) => {
    console.error(`A process (${name}) held over ${CAPS.memoryMb} MiB, and is killed`);
    process.exitCode = 1;
  });
  const [status] = await once(child, "close");
  endWatch();
  if (status !== 0) process.exitCode = 1;
  const results = existsSync(report) ? (JSON.parse(readFileSync(report, "utf8")) as Report).testResults : [];
  rmSync(folder, { recursive: true });
  return results;
}

const elsewhere = ROWS.flatMap(({ trials }) => trials).filter(({ file }) => !file.startsWith("test/fuzz/"));
const titles = elsewhere.map(({ title }) => RegExp.escape(title)).join("|");
const files = new Set(elsewhere.map(({ file }) => file));
const results = (await Promise.all([runCapped("test/fuzz/"), runCapped("-t", titles, ...files)])).flat();

/** A test with a title for each backend is skipped for those that this machine lacks. */
function hasPassed(trial: Trial): boolean {
  const { file, title } = trial.file === PARSER_TRIALS.script ? PARSER_TRIALS : trial;
  const statuses = results
    .flatMap(({ name, assertionResults }) => (name === join(ROOT, file) ? assertionResults : []))
    .flatMap(({ fullName, status }) => (fullName.includes(title) ? status : []));
  return statuses.includes("passed") && !statuses.includes("failed");
}

const untried = ROWS.filter(({ trials }) => !trials.every(hasPassed));
for (const { what, trials } of untried)
  for (const { file, title } of trials.filter((trial) => !hasPassed(trial)))
    console.log(`Not held: ${what} (${file}: ${title})`);
console.log(`${ROWS.length - untried.length} of ${ROWS.length} rows of limits were tried under caps, and held.`);
if (untried.length > 0) process.exitCode = 1;
