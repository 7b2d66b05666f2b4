import { findRunningGateway } from "../../../core/state/home-lock.ts";
import { homePaths } from "../../../core/state/paths.ts";
import { ClawError, describeError } from "../../../sdk/protocol/error.ts";
import { type AddressOptions, callGateway, homeCredential, notRunning } from "../link.ts";
import { type JsonOption, print, printJson } from "../output.ts";

export function parseParams(text: string): object {
  const refuse = (why: string): ClawError =>
    new ClawError("INVALID_PARAMS", `--params ${why}`, `Write it like --params '{"limit": 5}'`);
  let params: unknown;
  try {
    params = JSON.parse(text);
  } catch (error) {
    throw refuse(`is not JSON: ${describeError(error)}`);
  }
  if (typeof params !== "object" || params === null || Array.isArray(params)) throw refuse("is not a JSON object");
  return params;
}

export async function call(method: string, options: AddressOptions & { params: string }): Promise<void> {
  printJson(await callGateway(options, method, parseParams(options.params)));
}

export async function health(options: AddressOptions & JsonOption): Promise<void> {
  const report = await callGateway<{ ok: boolean }>(options, "health");
  if (options.json) printJson(report);
  if (!report.ok) throw new ClawError("UNHEALTHY", "The gateway is not healthy", "See `claw logs`");
  if (!options.json) print("The gateway is healthy");
}

export async function token({ json }: JsonOption): Promise<void> {
  const { mode, secret } = await homeCredential(homePaths(process.env));
  if (mode !== "token") throw new ClawError("NO_TOKEN", `The gateway has no token: gateway.auth.mode is ${mode}`);
  if (json) printJson({ token: secret });
  else print(secret);
}

export async function dashboard({ json }: JsonOption): Promise<void> {
  const paths = homePaths(process.env);
  const running = findRunningGateway(paths);
  if (!running) throw notRunning(paths);
  const { mode, secret } = await homeCredential(paths);
  const url = `${running.url}/${mode === "token" ? `#token=${encodeURIComponent(secret)}` : ""}`;
  if (json) printJson({ url });
  else print(url);
}
