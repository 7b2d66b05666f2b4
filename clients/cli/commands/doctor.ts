import { Home } from "../../../core/host/home.ts";
import { findRunningGateway } from "../../../core/state/home-lock.ts";
import { homePaths } from "../../../core/state/paths.ts";
import metadata from "../../../package.json" with { type: "json" };
import { ClawError, describeError } from "../../../sdk/protocol/error.ts";
import { checkChannels } from "../doctor/channels.ts";
import {
  checkConfig,
  checkDatabase,
  checkDisk,
  checkExtensions,
  checkFileModes,
  checkIsolates,
  checkModel,
  checkNode,
  checkPort,
  type Finding,
  failure,
  warning,
} from "../doctor/checks.ts";
import { checkKeys, tryCredentials } from "../doctor/keys.ts";
import { checkSandbox } from "../doctor/sandbox.ts";
import { checkService } from "../doctor/service.ts";
import { checkTls } from "../doctor/tls.ts";
import { checkWorkspaces } from "../doctor/workspace.ts";
import { callGateway } from "../link.ts";
import { type JsonOption, printJson, printTable, say } from "../output.ts";
import { type Status, statusFromFiles } from "../overview.ts";

interface DoctorOptions extends JsonOption {
  fix?: boolean;
  deep?: boolean;
}

type Check = () => Finding[] | Promise<Finding[]>;

/** The findings of each check in turn. One's failure does not hide the others. */
class Examination {
  readonly findings: Finding[] = [];
  readonly fixed: { check: string; message: string }[] = [];
  readonly #mayFix: boolean;

  constructor(mayFix: boolean) {
    this.#mayFix = mayFix;
  }

  async run(check: string, work: Check): Promise<void> {
    try {
      const found = await work();
      const fixes = this.#mayFix ? found.flatMap(({ fix }) => fix ?? []) : [];
      for (const fix of fixes) await this.#apply(check, fix);
      this.findings.push(...(fixes.length > 0 ? await work() : found));
    } catch (error) {
      this.findings.push(failure(check, describeError(error)));
    }
  }

  async #apply(check: string, fix: NonNullable<Finding["fix"]>): Promise<void> {
    try {
      this.fixed.push({ check, message: await fix() });
    } catch (error) {
      this.findings.push(failure(check, `could not be mended: ${describeError(error)}`));
    }
  }
}

/** The checks that need a usable config and database. */
async function checkHome(home: Home, examination: Examination, deep: boolean): Promise<void> {
  const running = findRunningGateway(home.paths);
  let status = statusFromFiles(home);
  await examination.run("port", () => checkPort(home, running?.url));
  await examination.run("tls", () => checkTls(home));
  await examination.run("gateway", async () => {
    // A running gateway has an environment of its own, and so perhaps a key that this shell lacks.
    if (running) status = await callGateway<Status>({}, "status");
    const { runtimeVersion = metadata.version } = status as { runtimeVersion?: string };
    if (runtimeVersion === metadata.version) return [];
    return [warning("gateway", `is still claw ${runtimeVersion}, not ${metadata.version}`, "claw gateway restart")];
  });
  await examination.run("service", () => checkService(home));
  await examination.run("sandbox", () => checkSandbox(home));
  await examination.run("model", () => checkModel(status));
  await examination.run("keys", () => checkKeys(home));
  await examination.run("workspace", () => checkWorkspaces(home));
  await examination.run("extensions", () => checkExtensions(home, status));
  await examination.run("channels", () => checkChannels(home));
  if (deep) await examination.run("keys", () => tryCredentials(home, status.model));
}

export async function doctor({ json, fix = false, deep = false }: DoctorOptions): Promise<void> {
  const paths = homePaths(process.env);
  const examination = new Examination(fix);
  const { findings: checks, fixed } = examination;
  await examination.run("node", checkNode);
  await examination.run("config", () => checkConfig(paths));
  await examination.run("database", () => checkDatabase(paths));
  await examination.run("disk", () => checkDisk(paths));
  await examination.run("file modes", () => checkFileModes(paths));
  await examination.run("isolates", checkIsolates);
  await examination.run("home", async () => {
    await checkHome(new Home(process.env), examination, deep);
    return [];
  });

  const failed = new Set(checks.filter(({ status }) => status === "fail").map(({ check }) => check));
  const rows = checks.flatMap(({ status, check, message, remedy }) => [
    [status, check, message],
    ...(remedy ? [["", "", `-> ${remedy}`]] : []),
  ]);
  if (json) printJson({ ok: failed.size === 0, checks, fixed });
  else printTable([...rows, ...fixed.map(({ check, message }) => ["fixed", check, message])]);
  if (!json && !fix && checks.some((finding) => finding.fix)) say("`claw doctor --fix` can mend some of this");
  if (failed.size > 0) throw new ClawError("DOCTOR_FAILED", `These need mending: ${[...failed].join(", ")}`);
}
