import type { Extension } from "../extension.ts";
import type { GuestMethods } from "../protocol/methods.ts";
import type { Handlers } from "../protocol/peer.ts";
import { createCall } from "./claw.ts";
import { broker } from "./connection.ts";
import { logged, pick } from "./dispatch.ts";

type AgentMethods = Pick<GuestMethods, "agent.turn" | "agent.close">;

export function outsideAgentHandlers(extension: () => Extension): Handlers<AgentMethods> {
  return {
    "agent.turn": ({ handle, context, id, turn }, { signal, emit }) =>
      logged(async () => {
        const ask = async (question: string): Promise<boolean> =>
          (await broker.call("ask", { handle, question }, { signal })).allowed;
        await pick(extension().agents, id, "agent").turn(turn, { ...createCall(handle, context, signal), emit, ask });
        return null;
      }),
    "agent.close": ({ id, sessionKey }) =>
      logged(async () => {
        await pick(extension().agents, id, "agent").close?.(sessionKey);
        return null;
      }),
  };
}
