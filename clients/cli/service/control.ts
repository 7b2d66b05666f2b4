import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { ClawError, describeError, errorCode } from "../../../sdk/protocol/error.ts";
import { oneLine } from "../output.ts";

const TIMEOUT_MS = 60_000;

/** Runs a service manager's own program, and gives what it printed. */
export async function control(program: string, args: string[], remedy: string): Promise<string> {
  try {
    return (await promisify(execFile)(program, args, { timeout: TIMEOUT_MS })).stdout;
  } catch (error) {
    const { stderr } = error as { stderr?: string };
    const why = errorCode(error) === "ENOENT" ? "it is not installed" : oneLine(stderr || describeError(error));
    throw new ClawError("SERVICE_FAILED", `\`${program} ${args.join(" ")}\` failed: ${why}`, remedy);
  }
}
