import type { Call } from "./extension.ts";
import type { Assembled, AssembleInput, Compacted, CompactInput, EngineSession } from "./protocol/context-engine.ts";
import type { Message } from "./protocol/conversation.ts";

type Answer<T> = T | undefined | Promise<T | undefined>;

/**
 * Decides what the model is shown of a conversation. A step that is absent, or gives nothing, is the built-in engine's.
 * After one that throws, so is the rest of the run.
 */
export interface ContextEngine {
  /** With `ownsCompaction`, claw asks `compact` whenever what `assemble` gives has grown too large. */
  info?: { ownsCompaction?: boolean };
  /** Each new message, in order, before the next `assemble`. After a restart, some may come again. */
  ingest?(input: EngineSession & { message: Message }, call: Call): unknown;
  /** Before each request. claw pairs calls with results, and cuts what is over the budget. */
  assemble?(input: AssembleInput, call: Call): Answer<Assembled>;
  compact?(input: CompactInput, call: Call): Answer<Compacted>;
  /** With the messages of a run that has ended. The reply does not wait for it; the session's next run does. */
  afterTurn?(input: EngineSession & { messages: Message[] }, call: Call): unknown;
}
