import { signal } from "@preact/signals";
import { onConnected, onEvent, request } from "../gateway/link.ts";

export interface Approval {
  id: string;
  principal: string;
  summary: string;
  canAlways: boolean;
  canConversation?: boolean;
  /** For a command, with what is hidden in it spelled out. */
  shown?: { command: string; where: string; env: string[] };
  sessionKey?: string;
  runId?: string;
  expiresAt: number;
}

export const DECISIONS = ["allow-once", "allow-conversation", "allow-always", "deny"] as const;
export type Decision = (typeof DECISIONS)[number];

/** Those that wait for an answer, oldest first. */
export const approvals = signal<Approval[]>([]);

const without = (id: string): Approval[] => approvals.value.filter((approval) => approval.id !== id);

export async function resolveApproval(id: string, decision: Decision): Promise<void> {
  await request("approvals.resolve", { id, decision });
  approvals.value = without(id);
}

export function watchApprovals(): void {
  onConnected(async () => {
    const listed = await request<{ approvals: Approval[] }>("approvals.list").catch(() => undefined);
    if (listed) approvals.value = listed.approvals;
  });
  onEvent<Approval>("approval.requested", (approval) => (approvals.value = [...without(approval.id), approval]));
  onEvent<{ id: string }>("approval.resolved", ({ id }) => (approvals.value = without(id)));
}
