// A container's name holds its maker's pid, so that what a dead process left can be told from what a live one uses.
import { randomBytes } from "node:crypto";
import { errorCode } from "../../../sdk/protocol/error.ts";

/** A restarted gateway often has its predecessor's pid. */
const THIS_PROCESS = `${process.pid}-${Math.round(performance.timeOrigin).toString(36)}`;

export const DEFAULT_IMAGE = "claw-sandbox:latest";
export const BROWSER_IMAGE = "claw-sandbox-browser:latest";

export const newName = (): string => `${THIS_PROCESS}-${randomBytes(4).toString("hex")}`;

export function isAbandoned(name: string): boolean {
  const pid = Number(/^([1-9]\d*)-\w+-\w+$/.exec(name)?.[1]);
  if (pid === process.pid) return !name.startsWith(`${THIS_PROCESS}-`);
  try {
    return pid > 0 && !process.kill(pid, 0);
  } catch (error) {
    return errorCode(error) === "ESRCH";
  }
}
