// The process of one errand.
import { once } from "node:events";
import { ClawError, errorCode } from "../../../sdk/protocol/error.ts";
import { surviveClosedPipes } from "../../cli/output.ts";
import { ERRANDS } from "./list.ts";
import type { AskOwner, FromErrand, ToErrand } from "./protocol.ts";

/** Undefined once the gateway has gone. */
async function hear(): Promise<ToErrand | undefined> {
  if (!process.connected) return undefined;
  const [message] = await Promise.race([once(process, "message"), once(process, "disconnect")]);
  return message;
}

function tell(message: FromErrand): Promise<unknown> {
  return new Promise((resolve) => process.send?.(message, resolve));
}

const askOwner: AskOwner = async (screen) => {
  const answering = hear();
  await tell({ kind: "question", screen });
  const answer = await answering;
  return answer?.kind === "answer" && answer.accepts;
};

surviveClosedPipes();
const order = await hear();
try {
  if (order?.kind === "start") {
    await tell({ kind: "done", result: await ERRANDS[order.name](order.params as never, askOwner) });
  }
} catch (error) {
  const message = error instanceof Error ? error.message : String(error);
  const remedy = error instanceof ClawError ? error.remedy : undefined;
  // A page has nowhere to add a flag. A whole command can still be copied to a terminal.
  const isFlagAdvice = remedy?.includes(" --") && !remedy.includes("claw ");
  const code = errorCode(error) ?? "UNAVAILABLE";
  await tell({ kind: "failed", code, message, remedy: isFlagAdvice ? undefined : remedy });
}
// Whatever the command left open must not keep the process alive, but its warnings must get out first.
process.stderr.write("", () => process.exit());
