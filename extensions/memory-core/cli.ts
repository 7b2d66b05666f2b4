import { type Call, type Claw, ClawError, type CliInput, type CliOutput, type Extension } from "claw/sdk";
import { distil } from "./distil.ts";
import type { Answer, Memory, Status } from "./memory.ts";
import { agentIds } from "./settings.ts";

type Options = CliInput["options"];

const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;

function numberOption(
  value: Options[string],
  flag: string,
  expected: string,
  isValid: (value: number) => boolean,
): number | undefined {
  if (value === undefined) return undefined;
  if (String(value).trim() !== "" && isValid(Number(value))) return Number(value);
  throw new ClawError("INVALID_OPTION", `${flag} cannot be ${JSON.stringify(value)}`, `Give ${expected}`);
}

function statusText(agentId: string, status: Status | undefined): string {
  if (!status) return `Agent ${agentId}: memory search is off`;
  const { workspaceDir, files, sessions, chunks, embedded, extraPaths, provider, model, mode, warning } = status;
  const how =
    mode === "hybrid"
      ? `by keywords and meaning, with ${provider}/${model} (${embedded} of ${chunks} chunks embedded)`
      : `by keywords only${model ? `, as ${provider}/${model} is unavailable` : ""}`;
  return [
    `Agent ${agentId}: ${workspaceDir}`,
    `  Indexed: ${counted(files, "file")} and ${counted(sessions, "conversation")} in ${counted(chunks, "chunk")}`,
    `  Search: ${how}${warning ? `: ${warning}` : ""}`,
    ...(extraPaths.length > 0 ? [`  Extra paths: ${extraPaths.join(", ")}`] : []),
  ].join("\n");
}

function resultsText({ results }: Answer): string {
  const shown = results.map(
    ({ score, path, startLine, endLine, snippet }) => `${score.toFixed(3)} ${path}:${startLine}-${endLine}\n${snippet}`,
  );
  return shown.join("\n\n") || "No matches";
}

export function verbs(claw: Claw, memoryOf: (agentId: string) => Memory): NonNullable<Extension["cli"]> {
  function forAgent<Value>(agent: Options[string], call: Call, work: (call: Call) => Promise<Value>): Promise<Value> {
    return agent === undefined ? work(call) : claw.inBackground(work, { agentId: String(agent) });
  }

  async function report({ agent }: Options, call: Call, wish: Parameters<Memory["status"]>[1]): Promise<CliOutput> {
    const json: { agentId: string; status: Status | undefined; enabled: boolean }[] = [];
    for (const id of agent === undefined ? agentIds(claw.settings) : [agent]) {
      await forAgent(id, call, async (own) => {
        const { agentId } = own.context;
        const memory = memoryOf(agentId);
        const enabled = memory.settings.isEnabled;
        json.push({ agentId, enabled, status: enabled ? await memory.status(own, wish) : undefined });
      });
    }
    const text = json.map(({ agentId, status }) => statusText(agentId, status)).join("\n");
    return { json, text, warnings: json.flatMap(({ status }) => status?.problems ?? []).slice(0, 100) };
  }

  return {
    "memory status": ({ options }, call) => report(options, call, { embed: options.index === true }),

    "memory index": ({ options }, call) => report(options, call, { embed: true, force: options.force === true }),

    async "memory search"({ args, options }, call) {
      const request = {
        query: String(options.query ?? [args[0] ?? []].flat().join(" ")),
        maxResults: numberOption(
          options.maxResults,
          "--max-results",
          "a whole number from 1",
          (n) => Number.isInteger(n) && n > 0,
        ),
        minScore: numberOption(options.minScore, "--min-score", "a number from 0 to 1", (n) => n >= 0 && n <= 1),
      };
      const answer = await forAgent(options.agent, call, (own) => memoryOf(own.context.agentId).search(own, request));
      return { json: answer, text: resultsText(answer), warnings: answer.warning ? [answer.warning] : [] };
    },

    async "memory distil"({ options }, call) {
      const added = await forAgent(options.agent, call, (own) => distil(claw, own));
      return {
        json: { added },
        text: added.length > 0 ? `Added to MEMORY.md:\n${added.join("\n")}` : "Nothing to add",
      };
    },
  };
}
