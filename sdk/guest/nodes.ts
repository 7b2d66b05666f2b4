import type { PairedNodes } from "../protocol/nodes.ts";
import { broker } from "./connection.ts";

export function createPairedNodes(handle: string, signal: AbortSignal): PairedNodes {
  return {
    list: () => broker.call("nodes.list", { handle }, { signal }),
    describe: (node) => broker.call("nodes.describe", { handle, node }, { signal }),
    invoke: (invocation) => broker.call("nodes.invoke", { handle, invocation }, { signal }),
  };
}
