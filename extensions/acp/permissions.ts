// An agent's permission requests. They are a courtesy of the agent's: what holds it is its container.
import type { PermissionOption, RequestPermissionResponse, ToolCallUpdate } from "@agentclientprotocol/sdk";
import type { Turn } from "claw/sdk";
import { clip } from "./updates.ts";

export const PERMISSION_MODES = ["approve-reads", "approve-all", "deny-all", "strict"];
const READING = ["read", "search", "think"];
const MAX_QUESTION_CHARS = 900;

export const modeOf = ({ options, config }: Turn): unknown =>
  options.approval_policy ?? config.permissionMode ?? "approve-reads";

export function decide({ kind }: ToolCallUpdate, turn: Turn): "allow" | "ask" | "deny" {
  const mode = modeOf(turn);
  if (mode === "deny-all" || (kind === "execute" && turn.commands === "deny")) return "deny";
  if (kind === "execute" && turn.commands === "ask") return "ask";
  return mode === "approve-all" || (mode === "approve-reads" && READING.includes(kind ?? "")) ? "allow" : "ask";
}

/** "Always" stands for these very words, so two requests that differ in what they do never share them. */
export async function questionFor({ kind, title, locations, rawInput }: ToolCallUpdate, cwd: string): Promise<string> {
  const { command } = Object(rawInput);
  const paths = (locations ?? []).map(({ path }) => path);
  const input = rawInput && Object.keys(rawInput).length > 0 ? JSON.stringify(rawInput) : "";
  const detail = command ? [command].flat().join(" ") : paths.join(", ") || input;
  const words = `${kind ?? "other"}: ${title ?? "a tool"}${detail && !title?.includes(detail) ? `\n${detail}` : ""}`;
  const question = `In ${cwd}, ${words}`;
  if (question.length <= MAX_QUESTION_CHARS) return question;
  const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", new TextEncoder().encode(question)));
  const mark = btoa(String.fromCharCode(...digest.slice(0, 12)));
  return `${clip(question, MAX_QUESTION_CHARS)}\n[${question.length - MAX_QUESTION_CHARS} more characters, ${mark}]`;
}

/** "Once" where the agent offers it, since claw keeps "always" itself, where the owner can take it back. */
export function answerWith(options: PermissionOption[], isAllowed: boolean): RequestPermissionResponse {
  const kinds = isAllowed ? ["allow_once", "allow_always"] : ["reject_once", "reject_always"];
  const [chosen] = kinds.flatMap((kind) => options.filter((option) => option.kind === kind));
  return { outcome: chosen ? { outcome: "selected", optionId: chosen.optionId } : { outcome: "cancelled" } };
}
