// Risks in what the config lets each agent do.
import type { Home } from "../../../core/host/home.ts";
import { Allowlist } from "../../../core/policy/exec/allowlist.ts";
import { isInterpreter } from "../../../core/policy/exec/programs.ts";
import { execSettings } from "../../../core/policy/exec/settings.ts";
import { flowSettings, isTrusted } from "../../../core/policy/flow/decide.ts";
import { agentIds, resolveAgent } from "../../../core/state/agents.ts";
import { formatKeyPath, type KeyPath, valueAt } from "../../../core/state/config/key-path.ts";
import { parseBind } from "../../../core/state/config/sandbox-values.ts";
import { claw, type Risk, setKey, unsetKey } from "./finding.ts";

/** Sources that anybody can be. A pattern that covers one trusts strangers. */
const STRANGERS = ["web:any-stranger.com", "skill:any-stranger", "mcp:any-stranger", "plugin:any-stranger"];

interface Subject {
  home: Home;
  id: string;
  /** Where a key may be set for this agent, the one that wins first. `shared` are the sections for all agents. */
  places(key: KeyPath, ...shared: KeyPath[]): KeyPath[];
  at(path: KeyPath): unknown;
}

const DEFAULTS = ["agents", "defaults"];

function* flowRisks({ home, id, places, at }: Subject): Generator<Risk> {
  const { config } = home.config.current();
  const [mode = []] = places(["security", "flow"], DEFAULTS, []);
  if (flowSettings(config, id).mode === "off")
    yield {
      checkId: "flow.off",
      severity: "critical",
      title: `${formatKeyPath(mode)} is off`,
      detail: "Any page, message or skill that the agent reads can have it send your files away, and you are not asked",
      remediation: setKey(mode, "ask"),
    };
  const strangers = [...STRANGERS, ...Object.keys(config.channels).map((channel) => `guest:${channel}:any-stranger`)];
  for (const path of places(["security", "trustedSources"], DEFAULTS, [])) {
    const patterns = at(path) as string[];
    const wide = patterns.filter((pattern) => strangers.some((source) => isTrusted([pattern], source)));
    if (wide.length === 0) continue;
    yield {
      checkId: "flow.trusts_anybody",
      severity: "critical",
      title: `${formatKeyPath(path)} has ${wide.join(", ")}`,
      detail: "That trusts text which anybody can write, so the flow policy does not guard you from it",
      remediation: setKey(
        path,
        patterns.filter((pattern) => !wide.includes(pattern)),
      ),
    };
  }
}

function* commandRisks({ home, id, places, at }: Subject): Generator<Risk> {
  const { config } = home.config.current();
  const { sandbox } = resolveAgent(config, home.paths, id);
  const exec = execSettings(config, id, "host");
  const execKey = (key: string): KeyPath[] => places(["tools", "exec", key], []);
  const leaving = [
    ...(exec.host === "gateway"
      ? execKey("host")
          .slice(0, 1)
          .map((path) => ({ path, safe: "auto" }))
      : []),
    ...(sandbox.mode === "all"
      ? []
      : places(["sandbox", "mode"], DEFAULTS)
          .slice(0, 1)
          .map((path) => ({ path, safe: "all" }))),
  ];
  for (const { path, safe } of exec.security === "deny" ? [] : leaving)
    yield {
      checkId: "exec.on_host",
      severity: "warn",
      title: `${formatKeyPath(path)} is ${at(path)}`,
      detail: "Commands run on this machine as you, where they can read claw's keys and all your files",
      remediation: setKey(path, safe),
    };

  const canLeave = leaving.length > 0 || exec.elevated || exec.host === "node";
  if (canLeave && exec.security === "full" && exec.ask !== "always") {
    const paths = [...execKey("security"), ...execKey("mode")].filter((path) => at(path) === "full");
    yield {
      checkId: "exec.unrestricted",
      severity: "critical",
      title: `${paths.map(formatKeyPath).join(" and ")}: any command runs outside the sandbox`,
      detail: "Without this, commands are as free in a container, and outside one they need a rule or your approval",
      remediation: paths.map(unsetKey).join(" && "),
    };
  }
  const [fallback = []] = execKey("askFallback");
  if (exec.askFallback === "full")
    yield {
      checkId: "exec.fallback_full",
      severity: canLeave ? "critical" : "warn",
      title: `${formatKeyPath(fallback)} is full`,
      detail: "A command that needs your approval runs without it whenever you cannot be asked",
      remediation: setKey(fallback, "deny"),
    };

  const { binds } = sandbox.docker;
  const writable = binds.flatMap((bind) => (parseBind(bind)?.writable ? [parseBind(bind)?.source] : []));
  const [bindsAt = []] = places(["sandbox", "docker", "binds"], DEFAULTS);
  if (writable.length > 0)
    yield {
      checkId: "sandbox.writable_bind",
      severity: "warn",
      title: `Commands can change ${writable.join(", ")}`,
      detail: "What they leave there may be run outside the sandbox",
      remediation: setKey(
        bindsAt,
        binds.map((bind) => `${bind.trim().replace(/:r[ow]$/i, "")}:ro`),
      ),
    };
}

function* allowlistRisks({ db }: Home): Generator<Risk> {
  for (const { place, rule } of new Allowlist(db).entries()) {
    const isAnyProgram = /(^|\/)\*+$/.test(rule.pattern);
    if (place === "container" || rule.args) continue;
    if (!isAnyProgram && !isInterpreter({ path: rule.pattern, isSystem: true })) continue;
    yield {
      checkId: "exec.allowlist_any_code",
      severity: "warn",
      title: `The allowlist has ${rule.pattern}`,
      detail: "That lets any code run outside the sandbox with no question",
      remediation: claw("approvals", "allowlist", "remove", rule.pattern),
    };
  }
}

export function* agentRisks(home: Home): Generator<Risk> {
  const { config } = home.config.current();
  const at = (path: KeyPath): unknown => valueAt(config, path);
  for (const [index, id] of agentIds(config).entries()) {
    const places = (key: KeyPath, ...shared: KeyPath[]): KeyPath[] =>
      [["agents", "list", index], ...shared]
        .map((section) => [...section, ...key])
        .filter((path) => at(path) !== undefined);
    yield* flowRisks({ home, id, places, at });
    yield* commandRisks({ home, id, places, at });
  }
  yield* allowlistRisks(home);
}
