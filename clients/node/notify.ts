import { execFile } from "node:child_process";
import { promisify } from "node:util";
import * as Type from "typebox";
import { printable } from "../../core/state/log.ts";
import { ClawError, describeError, errorCode } from "../../sdk/protocol/error.ts";

export const Notification = Type.Partial(
  Type.Object({
    title: Type.String({ maxLength: 1000 }),
    body: Type.String({ maxLength: 10_000 }),
    priority: Type.Enum(["passive", "active", "timeSensitive"]),
  }),
);
export type Notification = Type.Static<typeof Notification>;

const URGENCY = { passive: "low", active: "normal", timeSensitive: "critical" };
const APPLESCRIPT = ["on run argv", "display notification (item 2 of argv) with title (item 1 of argv)", "end run"];
const TIMEOUT_MS = 10_000;

/** The text goes only in arguments after `--`, never into a script. */
export function notifierFor(platform: string, { title = "", body = "", priority = "active" }: Notification): string[] {
  const [heading, text] = [printable(title).trim() || "claw", printable(body)];
  if (platform === "darwin") return ["osascript", ...APPLESCRIPT.flatMap((line) => ["-e", line]), "--", heading, text];
  // notify-send expands backslashes in the body, and the desktop reads it as markup.
  const plain = text.replaceAll("\\", "\\\\").replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
  return ["notify-send", "--app-name=claw", `--urgency=${URGENCY[priority]}`, "--", heading, plain];
}

export async function notify(notification: Notification, env: Record<string, string>): Promise<object> {
  if (!notification.title?.trim() && !notification.body?.trim()) {
    throw new ClawError("INVALID_REQUEST", "A notification needs a title or a body");
  }
  const [program = "", ...args] = notifierFor(process.platform, notification);
  try {
    await promisify(execFile)(program, args, { env, timeout: TIMEOUT_MS, killSignal: "SIGKILL" });
  } catch (error) {
    if (errorCode(error) === "ENOENT") {
      throw new ClawError("UNAVAILABLE", `There is no ${program} here`, "On Debian it is in libnotify-bin");
    }
    const why = (error as { stderr?: string }).stderr?.trim() || describeError(error);
    throw new ClawError("UNAVAILABLE", `${program} failed: ${why}`, "Start the node inside a desktop session");
  }
  return { ok: true };
}
