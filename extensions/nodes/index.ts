import { ClawError, defineExtension, type ToolCall } from "claw/sdk";
import { type Arguments, callsFor } from "./actions.ts";
import { resultOf } from "./media.ts";

const MAX_TIMEOUT_MS = 600_000;
const USUAL_TIMEOUT_MS = 30_000;

async function nodes(args: Arguments, call: ToolCall): Promise<unknown> {
  const node = args.node || undefined;
  if (args.action === "status" || args.action === "list") return { nodes: await call.nodes.list() };
  if (args.action === "describe") return call.nodes.describe(node);
  if (args.action === "run") {
    throw new ClawError("INVALID_REQUEST", "This tool runs no shell command", 'Use the exec tool with host: "node"');
  }
  if (["pending", "approve", "reject"].includes(args.action)) {
    throw new ClawError("NOT_GRANTED", "Only the owner pairs devices", "They can run `claw devices list`");
  }
  const wantedMs = Number(args.invokeTimeoutMs ?? args.timeoutMs) || USUAL_TIMEOUT_MS + (args.durationMs ?? 0);
  const timeoutMs = Math.min(Math.max(Math.round(wantedMs), 1), MAX_TIMEOUT_MS);
  const payloads: unknown[] = [];
  for (const each of callsFor(args)) payloads.push((await call.nodes.invoke({ ...each, node, timeoutMs })).payload);
  return resultOf(payloads.length === 1 ? payloads[0] : payloads, call);
}

export default defineExtension(() => ({ tools: { nodes } }));
