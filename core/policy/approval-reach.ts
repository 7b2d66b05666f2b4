import type { Approval, ApprovalDecision } from "./approvals.ts";
import type { ExecRequest } from "./exec/show.ts";
import type { Grant } from "./grant.ts";

/** A channel could forge the answer, so what widens a grant or leaves the sandbox passes only through one that holds `approve`. */
export function mayAnswerThrough(
  { grant }: { grant: Pick<Grant, "abilities"> },
  approval: Approval,
  decision: ApprovalDecision,
): boolean {
  if (grant.abilities.includes("approve") || decision === "deny") return true;
  const staysInside =
    approval.kind === "ask" || (approval.kind === "exec" && (approval.request as ExecRequest).host === "sandbox");
  return staysInside && decision === "allow-once";
}
