import {
  appendFileSync,
  chmodSync,
  existsSync,
  mkdtempSync,
  readdirSync,
  rmSync,
  statfsSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { listenAddress } from "../../../core/gateway/http/listen-address.ts";
import type { Home } from "../../../core/host/home.ts";
import { bundleExtension } from "../../../core/host/supervisor/bundle.ts";
import type { SandboxSpec } from "../../../core/host/supervisor/sandbox.ts";
import { Supervisor } from "../../../core/host/supervisor/supervisor.ts";
import { shellWord } from "../../../core/policy/shell-word.ts";
import { formatIssue } from "../../../core/state/config/issue.ts";
import { blankFile, readConfigInUse } from "../../../core/state/config/last-good.ts";
import { Database } from "../../../core/state/database.ts";
import type { HomePaths } from "../../../core/state/paths.ts";
import { ClawError, describeError } from "../../../sdk/protocol/error.ts";
import { BROKER_METHODS } from "../../../sdk/protocol/methods.ts";
import { setSecretCommand, unsetSecrets } from "../extensions.ts";
import { instanceTroubles } from "../instance-troubles.ts";
import type { Status } from "../overview.ts";
import { summarize } from "../plugin-summary.ts";
import { whyPortTaken } from "../port.ts";
import { bubblewrapRemedy, hasBubblewrap, thisSystem } from "./system-remedies.ts";

const LOW_DISK_BYTES = 500e6;

export interface Finding {
  check: string;
  status: "ok" | "warn" | "fail";
  message: string;
  remedy?: string;
  /** Mends it without losing anything, and says what it did. */
  fix?(): string | Promise<string>;
}

export const ok = (check: string, message: string): Finding => ({ check, status: "ok", message });
export const warning = (check: string, message: string, remedy?: string): Finding => ({
  check,
  status: "warn",
  message,
  remedy,
});
export const failure = (check: string, message: string, remedy?: string): Finding => ({
  check,
  status: "fail",
  message,
  remedy,
});

/** The launcher has already refused a version that will not do. */
export const checkNode = (): Finding[] => [ok("node", `${process.version} at ${process.execPath}`)];

export function checkConfig(paths: HomePaths): Finding[] {
  const { reading, problems } = readConfigInUse(paths, process.env, process.cwd());
  if (problems[0]?.message === blankFile(paths).message) {
    const fix = (): string => {
      // It may still hold comments.
      appendFileSync(paths.config, `\n${JSON.stringify(reading.written, null, 2)}\n`);
      return `put the last good one back in ${paths.config}`;
    };
    return [{ ...failure("config", `${paths.config} is empty`, problems[0].remedy), fix }];
  }
  if (problems.length > 0) {
    const remedy = "Mend it, then run `claw config validate`";
    return problems.map((issue) =>
      failure("config", formatIssue({ ...issue, remedy: undefined }), issue.remedy ?? remedy),
    );
  }
  return [
    ok("config", reading.isBlank ? "there is none, so the defaults apply" : `${paths.config} is valid`),
    ...reading.loaded.warnings.map((issue) => warning("config", formatIssue(issue))),
  ];
}

export function checkDatabase({ database }: HomePaths): Finding[] {
  const remedy = `Stop the gateway, then run \`claw backup restore --force <backup>\`, or move ${database} aside`;
  let verdict: string | undefined;
  try {
    const db = new Database(database);
    verdict = db.get<{ integrity_check: string }>("PRAGMA integrity_check(1)")?.integrity_check;
    db.close();
  } catch (error) {
    if (error instanceof ClawError) return [failure("database", error.message, error.remedy)];
    verdict = describeError(error);
  }
  return [verdict === "ok" ? ok("database", "is intact") : failure("database", `${database}: ${verdict}`, remedy)];
}

export function checkDisk({ root }: HomePaths): Finding[] {
  const { bavail, bsize } = statfsSync(root);
  if (bavail * bsize >= LOW_DISK_BYTES) return [];
  const message = `only ${Math.floor((bavail * bsize) / 1e6)} MB are free at ${root}`;
  return [warning("disk", message, "Make room: on a full disk, no answer can be sent")];
}

/** Without links: what they lead to may be meant for others, as a web server's certificate is. */
function pathsBelow(folder: string): string[] {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name);
    return entry.isSymbolicLink() ? [] : [path, ...(entry.isDirectory() ? pathsBelow(path) : [])];
  });
}

export function checkFileModes({ root, config, database, credentials }: HomePaths): Finding[] {
  if (process.platform === "win32") return [];
  const modeOf = (path: string): number => statSync(path, { throwIfNoEntry: false })?.mode ?? 0;
  const secrets = existsSync(credentials) ? pathsBelow(credentials) : [];
  const files = [config, join(root, "openclaw.last-good.json"), join(root, ".env"), database];
  const inside = [...files, `${database}-wal`, credentials, ...secrets];
  const open = [root, ...inside].filter((path) => (modeOf(path) & 0o077) !== 0);
  if (open.length === 0) return [ok("file modes", "only you can read claw's state")];
  const fix = (): string => {
    for (const path of open) chmodSync(path, modeOf(path) & 0o700);
    return `closed ${open.join(", ")} to others`;
  };
  const remedy = `chmod go-rwx ${open.map(shellWord).join(" ")}`;
  return [{ ...warning("file modes", `others have access to ${open.join(", ")}`, remedy), fix }];
}

/** Builds and starts an empty extension the way that a real one is. */
export async function checkIsolates(): Promise<Finding[]> {
  const root = mkdtempSync(join(tmpdir(), "claw-doctor-"));
  const warnings: string[] = [];
  const note = (text: string): void => void warnings.push(text);
  const supervisor = new Supervisor({ log: { debug() {}, info() {}, warn: note, error: note }, env: process.env });
  const refuse = (): never => {
    throw new Error("The check's extension may do nothing");
  };
  const broker = Object.fromEntries(Object.keys(BROKER_METHODS).map((method) => [method, refuse]));
  const spec: SandboxSpec = {
    id: "doctor",
    revision: "",
    host: "own",
    loadScript: () => bundleExtension({ root, main: "index.js" }),
    activation: { id: "doctor", config: {}, secrets: {}, settings: {} },
    broker: () => broker as Record<keyof typeof BROKER_METHODS, typeof refuse>,
  };
  try {
    writeFileSync(
      join(root, "index.js"),
      'import { defineExtension } from "claw/sdk"; export default defineExtension(() => ({}));',
    );
    const confinement = await supervisor.use(spec, async () => supervisor.status()[0]?.confinement);
    const started = ok("isolates", "one was started");
    if (confinement === "bubblewrap") return [started, ok("bubblewrap", "confines each isolate host")];
    const message = warnings[0] ?? "is not here, so isolates run under Node's permission model only";
    const remedy = bubblewrapRemedy(thisSystem(), hasBubblewrap());
    return [started, warning("bubblewrap", message, process.platform === "linux" ? remedy : undefined)];
  } catch (error) {
    return [failure("isolates", describeError(error), "Install claw again; in a checkout, run `npm run build`")];
  } finally {
    await supervisor.close();
    rmSync(root, { recursive: true, force: true });
  }
}

export async function checkPort(home: Home, runningAt: string | undefined): Promise<Finding[]> {
  if (runningAt) return [ok("port", `the gateway listens at ${runningAt}`)];
  const { host, port } = listenAddress(home.config.current(), {});
  const why = await whyPortTaken({ host, port });
  if (!why) return [ok("port", `${host}:${port} is free, and no gateway is running`)];
  const find = process.platform === "linux" ? `ss -ltnp 'sport = :${port}'` : `lsof -nP -iTCP:${port} -sTCP:LISTEN`;
  return [failure("port", why, `Stop what \`${find}\` shows, or run \`claw config set gateway.port <port>\``)];
}

export function checkModel({ model, modelProblem = "" }: Status): Finding[] {
  return [
    model
      ? ok("model", model)
      : failure("model", modelProblem, modelProblem.includes("claw onboard") ? undefined : "claw onboard"),
  ];
}

export function checkExtensions(home: Home, { sandboxes }: Status): Finding[] {
  const { listings, enabled } = home.catalogue();
  const findings = listings.flatMap((listing): Finding[] => {
    const { id, status, reason, origin } = summarize(listing, sandboxes);
    if (status === "disabled") return [];
    const off = listing.install ? `\`claw plugins uninstall ${id}\`` : `removing ${listing.root}`;
    if (status === "error") return [failure("extensions", `${id}: ${reason}`, `Mend it, or be rid of it with ${off}`)];
    const enable = `claw plugins enable ${id}`;
    if (status === "quarantined") return [failure("extensions", `${id} is quarantined: ${reason}`, enable)];
    if (listing.held.length === 0 && listing.ungranted.length > 0)
      return [warning("extensions", `${id} has no grant`, enable)];
    // What comes with claw needs no key until the owner uses it, and the model's check covers the provider in use.
    const unset = origin === "bundled" ? [] : unsetSecrets(home, listing);
    return unset.map((name) => warning("secrets", `${id} has no value for ${name}`, setSecretCommand(name, listing)));
  });
  for (const { isBroken, message, remedy } of instanceTroubles(home, sandboxes))
    findings.push((isBroken ? failure : warning)("extensions", message, remedy));
  return findings.length > 0 ? findings : [ok("extensions", `${enabled.size} are on, and have the secrets they need`)];
}
