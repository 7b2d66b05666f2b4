// What an author can type into `claw plugins dev`.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { evaluate } from "@humanwhocodes/momoa";
import { formatIssue } from "../../../../core/state/config/issue.ts";
import { parseSource } from "../../../../core/state/config/json5.ts";
import { isRecord } from "../../../../core/state/config/key-path.ts";
import { INSTALL_ROOT } from "../../../../core/state/paths.ts";
import { ClawError } from "../../../../sdk/protocol/error.ts";
import { HOOK_EVENTS, isHookEvent } from "../../../../sdk/protocol/hook-events.ts";
import type { Manifest } from "../../../../sdk/protocol/manifest.ts";
import type { Rig } from "../../../../sdk/testing/rig.ts";
import type { DevTerminal } from "./terminal.ts";

export function helpFor({ contributes = {} }: Manifest): string {
  const { tools = [], hooks = [], providers = [], channels = [] } = contributes;
  const example = ({ required }: Record<string, unknown>): string =>
    JSON.stringify(Object.fromEntries((Array.isArray(required) ? required : []).map((key) => [key, "…"])));
  const rows = [
    ...tools.map(({ name, parameters }) => [`call ${name} ${example(parameters)}`, "calls the tool"]),
    ...hooks.map(({ event }) => [`hook ${event} {}`, "fires the hook with that payload"]),
    ...(providers.length > 0 ? [["chat <text>", "sends the provider one request"]] : []),
    ...channels.map(({ id }) => [`claw channels add ${id}`, "connects an account"]),
    ["say <text>", "runs a whole turn; the model echoes until you set another"],
    ["claw <command>", "runs on the temporary gateway, such as secrets set or config set"],
    ["quit", "or Ctrl-C"],
  ];
  const width = Math.max(...rows.map(([usage = ""]) => usage.length));
  return rows.map(([usage = "", meaning]) => `${usage.padEnd(width)}  ${meaning}`).join("\n");
}

function firstWordOf(text: string): [word: string, rest: string] {
  const [word = ""] = text.split(/\s/, 1);
  return [word, text.slice(word.length).trim()];
}

/** JSON5, as in the config. */
function objectFrom(text: string): Record<string, unknown> {
  const source = parseSource("input", text || "{}");
  const value = "root" in source && source.root ? evaluate(source.root) : undefined;
  if (isRecord(value)) return value;
  const why = "root" in source ? "it is no object" : formatIssue(source);
  throw new ClawError("USAGE", `Cannot read ${text}: ${why}`, 'Write it like {"key": "value"}');
}

/** Through the shell, so that a remedy can be pasted with its quotes. */
async function runClaw(line: string, { home }: Rig, terminal: DevTerminal, signal: AbortSignal): Promise<void> {
  const script = `node=$1 cli=$2; claw() { "$node" "$cli" "$@"; }; ${line}`;
  const args = ["-c", script, "claw", process.execPath, join(INSTALL_ROOT, "bin", "claw.js")];
  // These would lead it to the owner's own gateway, or give it that one's credential.
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith("OPENCLAW_GATEWAY_"));
  const env = { ...Object.fromEntries(inherited), CLAW_HOME: home };
  const input = terminal.isInteractive ? "inherit" : "ignore";
  const [code] = await terminal.lend(() =>
    once(spawn("/bin/sh", args, { env, signal, stdio: [input, "inherit", "inherit"] }), "exit"),
  );
  if (code !== 0) throw new ClawError("FAILED", "That command failed");
}

/** Throws if it fails. */
export async function obey(line: string, rig: Rig, terminal: DevTerminal, signal: AbortSignal): Promise<void> {
  const [command, rest] = firstWordOf(line);
  const [name, json] = firstWordOf(rest);
  if (command === "call" && name) {
    const { text, content, isError } = await rig.callTool(name, objectFrom(json));
    if (isError) throw new ClawError("FAILED", text);
    const images = content.flatMap((block) => (block.type === "image" ? `[${block.mimeType}]` : []));
    terminal.show("result", [text, ...images].join("\n"));
  } else if (command === "hook" && name) {
    const events = Object.keys(HOOK_EVENTS).join(", ");
    if (!isHookEvent(name)) throw new ClawError("USAGE", `There is no event "${name}"`, `Choose from ${events}`);
    terminal.show("result", JSON.stringify(await rig.fireHook(name, objectFrom(json))));
  } else if (command === "chat" && rest) {
    const { failure, reply } = await rig.chat(rest);
    if (failure) throw new ClawError("MODEL_FAILED", JSON.stringify(failure));
    terminal.show("result", JSON.stringify(reply));
  } else if (command === "say" && rest) terminal.show("reply", await rig.say(rest));
  else if (command === "claw") await runClaw(line, rig, terminal, signal);
  else if (command === "help") terminal.show("type", helpFor(rig.manifest));
  else throw new ClawError("USAGE", `Cannot follow "${line}". Type one of:\n${helpFor(rig.manifest)}`);
}
