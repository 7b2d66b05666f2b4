import type { Connection } from "./connection.ts";
import type { Role } from "./devices.ts";
import type { Admission } from "./handshake.ts";
import { hasScope, type Scope } from "./scopes.ts";

const FOR_NODES_TOO = ["tick", "shutdown"];

/** Every open WebSocket connection, oldest first. */
export class Clients extends Set<Connection> {
  /** Whether a question would reach somebody who can answer it. */
  get hasApprover(): boolean {
    return [...this].some(
      ({ admission }) =>
        admission && hasScope(admission.scopes, "operator.approvals") && !admission.caps.includes("unattended"),
    );
  }

  ofDevice(id: string, role: Role): Connection[] {
    return [...this].filter(({ admission }) => admission?.role === role && admission.device?.id === id);
  }

  /** Sends an event to the admitted clients that hold `scope` and that `wants` picks. */
  broadcast(event: string, payload: unknown, scope?: Scope, wants: (client: Admission) => boolean = () => true): void {
    let json: string | undefined;
    for (const connection of this) {
      const client = connection.admission;
      if (!client || (scope && !hasScope(client.scopes, scope)) || !wants(client)) continue;
      if (client.role === "node" && !FOR_NODES_TOO.includes(event)) continue;
      json ??= JSON.stringify(payload);
      connection.sendEvent(event, json);
    }
  }
}
