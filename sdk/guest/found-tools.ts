import type { Extension } from "../extension.ts";
import type { ToolResult } from "../protocol/conversation.ts";
import { ClawError } from "../protocol/error.ts";
import type { GuestMethods } from "../protocol/methods.ts";
import type { Handlers } from "../protocol/peer.ts";
import { createToolCall } from "./claw.ts";
import { logged } from "./dispatch.ts";

export function foundToolHandlers(
  extension: () => Extension,
  toToolResult: (value: unknown) => ToolResult,
): Handlers<Pick<GuestMethods, "found.list" | "found.call">> {
  function finder(): NonNullable<Extension["foundTools"]> {
    const { foundTools } = extension();
    if (foundTools) return foundTools;
    throw new ClawError("NOT_IMPLEMENTED", 'The extension\'s code has no "foundTools"', "Return them from the factory");
  }
  return {
    "found.list": (_params, { signal }) => logged(async () => ({ tools: await finder().list({ signal }) })),
    "found.call": (invocation, answering) =>
      logged(async () => {
        const call = createToolCall(invocation, answering);
        return toToolResult(await finder().call(invocation.name, invocation.args, call));
      }),
  };
}
