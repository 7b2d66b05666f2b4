// What the owner gives for an account's settings: in flags, on a terminal or on standard input.
import { resolve } from "node:path";
import type { ChannelContribution } from "../../../../sdk/protocol/channel.ts";
import { ClawError, invalidRequest } from "../../../../sdk/protocol/error.ts";
import { oneLine, say } from "../../output.ts";
import { askLine, hasTerminal } from "../../prompt.ts";
import { readValue } from "../../secret-input.ts";
import type { AccountOptions } from "./accounts.ts";

type Setting = NonNullable<ChannelContribution["settings"]>[number];

/** What the owner typed, by key. */
export type Answers = Map<string, string>;

export interface AddOptions
  extends AccountOptions,
    Partial<Record<"token" | "botToken" | "appToken" | "tokenFile", string>> {
  set?: string[];
  useEnv?: boolean;
  /** Accepts the permissions of a channel that has to be installed first. */
  yes?: boolean;
  check: boolean;
}

export function answersInFlags(options: AddOptions, { id, settings = [] }: ChannelContribution): Answers {
  const answers: Answers = new Map();
  const credentials = settings.filter(({ secrets }) => secrets);
  const named = (wanted: string): Setting | undefined => credentials.find(({ key }) => key === wanted);
  const main = named("token") ?? named("botToken") ?? credentials[0];
  const flags = [
    ["--token", options.token, main?.key],
    ["--bot-token", options.botToken, (named("botToken") ?? main)?.key],
    ["--app-token", options.appToken, named("appToken")?.key],
    ["--token-file", options.tokenFile && resolve(options.tokenFile), main?.fileKey],
  ];
  for (const [flag, value, key] of flags) {
    if (value === undefined) continue;
    if (!key)
      throw invalidRequest(`${id} takes no ${flag}`, `Its settings are: ${settings.map(({ key }) => key).join(", ")}`);
    answers.set(key, value);
  }
  for (const pair of options.set ?? []) {
    // The pair is not quoted back: it may be a token.
    const [, typed, value = ""] = /^\s*([^=\s]+)\s*=(.*)$/s.exec(pair) ?? [];
    if (!typed) throw invalidRequest("--set takes key=value", "Write it like --set dmPolicy=allowlist");
    const bare = (key: string): string => key.replace(/[-_]/g, "").toLowerCase();
    answers.set(settings.find(({ key }) => bare(key) === bare(typed))?.key ?? typed, value);
  }
  return answers;
}

/** Asks on a terminal; elsewhere credentials are read from standard input, one a line. An empty answer sets nothing. */
export async function askFor(wanted: Setting[], missing: string[]): Promise<[string, string][]> {
  const answers: [string, string][] = [];
  if (hasTerminal()) {
    for (const { key, description, secrets } of wanted) {
      say(oneLine(description));
      const notes = [...(secrets ? ["not shown"] : []), ...(missing.includes(key) ? [] : ["Enter keeps it"])];
      const answer = await askLine(`${key}${notes.length > 0 ? ` (${notes.join("; ")})` : ""}: `, {
        hidden: !!secrets,
      });
      if (answer === undefined) throw new ClawError("CANCELLED", "Nothing was changed");
      answers.push([key, answer]);
    }
  } else {
    const keys = wanted.filter(({ secrets }) => secrets).map(({ key }) => key);
    const text = keys.length > 0 ? await readValue(keys.join(", ")) : "";
    const lines = text.split("\n").filter((line) => line.trim());
    if (lines.length > keys.length)
      throw invalidRequest(`Standard input has ${lines.length} lines`, `Give one each for: ${keys.join(", ")}`);
    answers.push(...keys.map((key, index): [string, string] => [key, lines[index] ?? ""]));
  }
  return answers.filter(([, answer]) => answer.trim());
}
