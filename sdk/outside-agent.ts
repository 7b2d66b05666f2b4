import type { Call } from "./extension.ts";
import type { Turn, TurnEvent } from "./protocol/outside-agents.ts";

/** Its `workspace` is the project folder, and its `commands` run there. */
export interface TurnCall extends Call {
  /** Await it to respect a slow reader. */
  emit(event: TurnEvent): Promise<void>;
  /** Asks the owner, and waits. Needs the `ask` permission. A turn may have five questions open or refused. */
  ask(question: string): Promise<boolean>;
}

/** Performs turns in place of claw's model. Queueing, the transcript, approvals and delivery stay claw's. */
export interface OutsideAgent {
  /** The reply is the last message that it emits. Throw to fail the turn. */
  turn(turn: Turn, call: TurnCall): Promise<void>;
  /** The session has been closed. */
  close?(sessionKey: string): unknown;
}
