// This machine's own say on a command: `tools.exec` and the allowlist of the node's home, which no gateway can change.
import { realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import type { StepParams, StepResult } from "../../core/gateway/nodes/wire.ts";
import type { OutputListener, RunningCommand } from "../../core/host/container/command.ts";
import { hostEnvironment, startOnHost } from "../../core/host/exec/host-command.ts";
import type { Home } from "../../core/host/home.ts";
import { AuditLog } from "../../core/policy/audit-log.ts";
import { Allowlist } from "../../core/policy/exec/allowlist.ts";
import { agentWritable, type ResolvePrograms, resolveOnHost } from "../../core/policy/exec/host-programs.ts";
import { judgeCommand, NO_SHELL_ESCAPES } from "../../core/policy/exec/judge.ts";
import { type ExecSettings, execSettings } from "../../core/policy/exec/settings.ts";
import type { Scrubber } from "../../core/policy/scrub.ts";
import { ALLOW, deny, enforce } from "../../core/policy/verdict.ts";
import { defaultAgentId } from "../../core/state/agents.ts";
import { resolveUserPath } from "../../core/state/paths.ts";
import { ClawError } from "../../sdk/protocol/error.ts";

export type Order = Omit<StepParams<"system.run.start">, "id">;

function folderFor(workdir = "."): string {
  const folder = resolveUserPath(workdir, homedir());
  if (statSync(folder, { throwIfNoEntry: false })?.isDirectory()) return realpathSync.native(folder);
  throw new ClawError("FILE_NOT_FOUND", `There is no folder ${folder}`);
}

export class Shell {
  readonly #home: Home;
  readonly #scrubber: Scrubber;

  constructor(home: Home, scrubber: Scrubber) {
    this.#home = home;
    this.#scrubber = scrubber;
  }

  get settings(): ExecSettings {
    const { config } = this.#home.config.current();
    return execSettings(config, defaultAgentId(config), "host");
  }

  get env(): Record<string, string> {
    return hostEnvironment(this.#home.env, this.settings.pathPrepend, this.#scrubber);
  }

  get resolve(): ResolvePrograms {
    return resolveOnHost(this.env.PATH ?? "", agentWritable(this.#home.config.current().config, this.#home.paths));
  }

  async inspect({ workdir, names }: StepParams<"system.run.inspect">): Promise<StepResult<"system.run.inspect">> {
    const cwd = folderFor(workdir);
    return { cwd, programs: (await this.resolve(names, cwd)).map((program) => program ?? null) };
  }

  async start(
    { command, cwd: workdir, env: given = {}, pty, keepsInput, consent }: Order,
    onOutput: OutputListener,
  ): Promise<RunningCommand> {
    const { db, config } = this.#home;
    const { settings, resolve } = this;
    // A mistake in a file that was meant to be stricter must not leave the defaults in force.
    if (config.problems.length > 0) {
      throw new ClawError("INVALID_CONFIG", "This node's config has a fault", "Run `claw config validate` on it");
    }
    const cwd = folderFor(workdir);
    const env = Object.fromEntries(Object.entries(given).filter(([name, value]) => NO_SHELL_ESCAPES[name] !== value));
    const question = { command, cwd, env, place: "host", settings, resolve } as const;
    const rules = new Allowlist(db).rules(defaultAgentId(config.current().config), "host");
    const { decision, reason, remedy, argv } = await judgeCommand(question, pty !== undefined, () => rules);

    // Nobody sits here to be asked, so the gateway's word is the answer. It cannot turn a refusal into a question.
    const isApproved = consent === "asked" || (consent === "rule" && settings.ask !== "always");
    const isAllowed = decision === "allow" || (decision === "ask" && isApproved);
    const why = decision === "ask" ? `The owner has not approved it. ${reason}` : reason;
    const refusal = deny(
      "SYSTEM_RUN_DENIED",
      `Its own exec policy denied the command. ${why}`,
      remedy && `On the node: ${remedy}`,
    );
    const { record } = new AuditLog(db, (text) => this.#scrubber.text(text));
    enforce(record, {
      principal: "gateway",
      action: "exec.host",
      target: command,
      verdict: isAllowed ? ALLOW : refusal,
    });

    const isByRule = pty && decision === "allow" && settings.security === "allowlist";
    return startOnHost(
      { argv, cwd, env: { ...given, ...(isByRule && NO_SHELL_ESCAPES) }, pty, keepsInput },
      this.env,
      onOutput,
    );
  }
}
