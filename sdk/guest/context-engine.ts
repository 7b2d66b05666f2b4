import type { ContextEngine } from "../context-engine.ts";
import type { CONTEXT_ENGINE_METHODS } from "../protocol/context-engine.ts";
import { ClawError } from "../protocol/error.ts";
import type { GuestMethods } from "../protocol/methods.ts";
import type { Handlers } from "../protocol/peer.ts";
import { createCall } from "./claw.ts";
import { logged } from "./dispatch.ts";

type EngineMethods = Pick<GuestMethods, keyof typeof CONTEXT_ENGINE_METHODS>;

export function contextEngineHandlers(find: () => ContextEngine | undefined): Handlers<EngineMethods> {
  function using<T>(work: (engine: ContextEngine) => Promise<T>): Promise<T> {
    return logged(() => {
      const engine = find();
      if (!engine) throw new ClawError("NOT_AN_EXTENSION", "its code has no `contextEngine`");
      return work(engine);
    });
  }
  return {
    "context.ingest": ({ handle, context, input: { messages, ...session } }, { signal }) =>
      using(async (engine) => {
        const call = createCall(handle, context, signal);
        for (const message of messages) await engine.ingest?.({ ...session, message }, call);
        return { ownsCompaction: engine.info?.ownsCompaction === true };
      }),
    "context.assemble": ({ handle, context, input }, { signal }) =>
      using(async (engine) => (await engine.assemble?.(input, createCall(handle, context, signal))) ?? null),
    "context.compact": ({ handle, context, input }, { signal }) =>
      using(async (engine) => (await engine.compact?.(input, createCall(handle, context, signal))) ?? null),
    "context.afterTurn": ({ handle, context, input }, { signal }) =>
      using(async (engine) => {
        await engine.afterTurn?.(input, createCall(handle, context, signal));
        return null;
      }),
  };
}
