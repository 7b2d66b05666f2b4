import { ALLOW, deny, type Verdict } from "../../policy/verdict.ts";
import { type PinnedTool, reviewCommand } from "./store.ts";

/** A description is an instruction to the model, so nothing of one that waits is quoted. */
export function pinVerdict(principal: string, { id, state }: PinnedTool): Verdict {
  if (state === "accepted") return ALLOW;
  const what = state === "new" ? "is new" : "has changed";
  const message = `The tool "${id}" ${what} since the tools of ${principal} were pinned, and needs the owner's approval`;
  return deny("TOOL_CHANGED", message, `The owner can review and accept it with \`${reviewCommand(principal)}\``);
}
