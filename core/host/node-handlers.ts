import type { BrokerMethods } from "../../sdk/protocol/methods.ts";
import type { Handlers } from "../../sdk/protocol/peer.ts";
import type { Nodes } from "../gateway/nodes/nodes.ts";
import type { Lazy } from "../state/lazy.ts";
import type { Checked } from "./broker.ts";

type NodeMethods = Pick<BrokerMethods, Extract<keyof BrokerMethods, `nodes.${string}`>>;

/** The broker's `nodes.*` methods. */
export function nodeHandlers({ principal, handles, insist }: Checked, nodes: Lazy<Nodes>): Handlers<NodeMethods> {
  function reach(handle: string, target: string): Promise<Nodes> {
    handles.find(principal, handle);
    insist("nodes", target);
    return nodes();
  }
  return {
    "nodes.list": async ({ handle }) => (await reach(handle, "list")).list(),
    "nodes.describe": async ({ handle, node }) => (await reach(handle, "describe")).find(node),
    async "nodes.invoke"({ handle, invocation }, { signal }) {
      const { runId } = handles.find(principal, handle);
      return (await reach(handle, invocation.command)).invoke(invocation, { principal, runId, isAdmin: false, signal });
    },
  };
}
