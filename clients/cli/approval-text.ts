import { type Approval, answersTo as offered } from "../../core/policy/approvals.ts";

/** A command in full. Each of its lines is marked, so that none can pass for one of ours. */
export function commandLines({ shown }: Approval): string[] {
  if (!shown) return [];
  const variables = shown.env.map((line) => `  with ${line}`);
  return [`  ${shown.where}`, ...variables, ...shown.command.split("\n").map((line) => `  │ ${line}`)];
}

export function answersTo(approval: Approval): string {
  return offered(approval).join("|");
}
