// An errand is a command of the CLI that the gateway runs in a process of its own. So the gateway holds no installer,
// never unpacks a stranger's archive, and does what the web UI asks by the very code that a terminal would run.
import { fork } from "node:child_process";
import { once } from "node:events";
import { getCompileCacheDir } from "node:module";
import { dirname, join } from "node:path";
import type { Services } from "../../../core/gateway/services.ts";
import { DIST } from "../../../core/state/paths.ts";
import { ClawError } from "../../../sdk/protocol/error.ts";
import type { AskOwner, ErrandName, ErrandParams, ErrandResult, FromErrand, ToErrand } from "./protocol.ts";

const MAX_AT_ONCE = 8;
const MAX_LIFE_MS = 3_600_000;
const MAX_KEPT_CHARS = 8000;

let running = 0;

/** A warning's further lines are indented. */
function warningsIn(stderr: string): string[] {
  return [...stderr.matchAll(/^warning: (.*(?:\n .*)*)/gm)].map(([, text = ""]) => text);
}

export async function runErrand<Name extends ErrandName>(
  { home, scrubber }: Services,
  name: Name,
  params: ErrandParams<Name>,
  askOwner: AskOwner = async () => false,
): Promise<ErrandResult<Name>> {
  if (running >= MAX_AT_ONCE) {
    throw new ClawError("UNAVAILABLE", `${MAX_AT_ONCE} such requests are under way`, "Try again when one has ended");
  }
  const cache = getCompileCacheDir();
  // Its params go by message, since a token among its arguments could be read by any user of this machine.
  const child = fork(join(DIST, "errands", "main.js"), {
    env: { ...home.env, ...(cache && { NODE_COMPILE_CACHE: dirname(cache) }) },
    execArgv: [],
    stdio: ["ignore", "ignore", "pipe", "ipc"],
    timeout: MAX_LIFE_MS,
  });
  // One that has ended hears nothing, and its end is reported below.
  const tell = (message: ToErrand): unknown => child.send(message, () => {});
  let stderr = "";
  let ending: FromErrand | undefined;
  child.stderr?.setEncoding("utf8").on("data", (text) => (stderr = (stderr + text).slice(-MAX_KEPT_CHARS)));
  child.on("message", async (message: FromErrand) => {
    if (message.kind === "question") tell({ kind: "answer", accepts: await askOwner(message.screen) });
    else ending = scrubber.value(message);
  });
  tell({ kind: "start", name, params });
  running++;
  await once(child, "close").finally(() => running--);

  if (ending?.kind === "failed") throw new ClawError(ending.code, ending.message, ending.remedy);
  const said = scrubber.text(stderr);
  if (ending?.kind === "done") return { ...ending.result, warnings: warningsIn(said) } as ErrandResult<Name>;
  throw new ClawError("UNAVAILABLE", `That stopped before it was done. ${said.trim()}`.trim(), "Try again");
}
