// What the `nodes` permission gives of paired devices, as it crosses the boundary.
import * as Type from "typebox";
import { Handle, Name, trusted } from "./parts.ts";

/** What a device says of itself. None of it is checked. */
export interface DeviceAbout {
  displayName?: string | undefined;
  platform?: string | undefined;
  deviceFamily?: string | undefined;
  version?: string | undefined;
  /** The one part that the gateway sees for itself. */
  remoteIp?: string | undefined;
  caps?: string[] | undefined;
  commands?: string[] | undefined;
  permissions?: Record<string, boolean> | undefined;
}

export interface NodeInfo extends DeviceAbout {
  nodeId: string;
  displayName: string;
  /** Those that it declares and the owner's config allows. */
  commands: string[];
  paired: true;
  connected: boolean;
  lastConnectedAtMs?: number | undefined;
}

export const NodeInvocation = Type.Object({
  /** Its id, the start of that, its name or its address. Left out, the one connected node that has the command. */
  node: Type.Optional(Name),
  command: Name,
  params: Type.Optional(Type.Unknown()),
  /** 30,000 if absent. */
  timeoutMs: Type.Optional(Type.Integer({ minimum: 0, maximum: 600_000 })),
  /** For five minutes, a repeat gets the first outcome and does not reach the node. */
  idempotencyKey: Type.Optional(Name),
});
export type NodeInvocation = Type.Static<typeof NodeInvocation>;

export interface NodeAnswer {
  nodeId: string;
  payload: unknown;
}

/** Needs the `nodes` permission. Shell commands are not among what it reaches. */
export interface PairedNodes {
  list(): Promise<NodeInfo[]>;
  /** Takes what `NodeInvocation.node` does. */
  describe(node?: string): Promise<NodeInfo>;
  invoke(invocation: NodeInvocation): Promise<NodeAnswer>;
}

export const NODE_METHODS = {
  "nodes.list": { params: Type.Object({ handle: Handle }), result: trusted<NodeInfo[]>() },
  "nodes.describe": { params: Type.Object({ handle: Handle, node: Type.Optional(Name) }), result: trusted<NodeInfo>() },
  "nodes.invoke": {
    params: Type.Object({ handle: Handle, invocation: NodeInvocation }),
    result: trusted<NodeAnswer>(),
  },
} as const;
