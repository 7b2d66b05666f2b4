import { useSignal } from "@preact/signals";
import type { VNode } from "preact";
import { Icon } from "../widgets/icon.tsx";
import { imageAddress } from "./attachment.ts";
import { type ToolPart, textOf } from "./turn.ts";
import { words } from "./words.ts";

const STATE_ICONS = { running: "spinner", done: "check", failed: "alert", unfinished: "close" } as const;
const PREVIEW_CHARS = 200;

/** Strings are shown as they are, so that a file's content keeps its lines. */
const show = (value: unknown): string => (typeof value === "string" ? value : JSON.stringify(value, null, 2));

function argumentsOf(args: unknown): [string, unknown][] {
  return typeof args === "object" ? Object.entries(args ?? {}) : [["", args]];
}

/** The command, or else the first short, one-line argument: usually the path, the query or the address. */
function gistOf(args: unknown): string {
  const command = new Map(argumentsOf(args)).get("command");
  if (typeof command === "string") return command.slice(0, PREVIEW_CHARS);
  const values = argumentsOf(args).map(([, value]) => value);
  const lines = values.filter((value) => typeof value === "string");
  const gist = lines.find((line) => line.length <= PREVIEW_CHARS && !line.includes("\n")) ?? lines[0];
  return gist?.slice(0, PREVIEW_CHARS) ?? "";
}

export function ToolCard({ call, runActive }: { call: ToolPart; runActive: boolean }): VNode {
  const open = useSignal(false);
  const { result, progress } = call;
  const state = result ? (result.isError ? "failed" : "done") : runActive ? "running" : "unfinished";
  const news = state === "running" ? progress?.at(-1) : result?.isError && textOf(result.content);
  return (
    <details class={`tool ${state}`} onToggle={(event) => (open.value = event.currentTarget.open)}>
      <summary>
        <span class="tool-state" role="img" aria-label={words.tool[state]} title={words.tool[state]}>
          <Icon name={STATE_ICONS[state]} />
        </span>
        <strong class="clipped">{call.name}</strong>
        <span class="tool-gist clipped">{gistOf(call.args)}</span>
        <Icon name="chevron" />
        {news && !open.value && <span class="tool-news clipped">{news.slice(0, PREVIEW_CHARS)}</span>}
      </summary>
      {open.value && <ToolDetails call={call} />}
    </details>
  );
}

function ToolDetails({ call: { args, progress, result } }: { call: ToolPart }): VNode {
  return (
    <div class="tool-details">
      <h2>{words.tool.arguments}</h2>
      <dl>
        {argumentsOf(args).map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>
              <pre>{show(value)}</pre>
            </dd>
          </div>
        ))}
      </dl>
      {(result || progress) && <h2>{result ? words.tool.result : words.tool.progress}</h2>}
      {!result && progress && <pre>{progress.join("\n")}</pre>}
      {result?.content.map((block, at) =>
        block.type === "text" ? (
          <pre key={at}>{block.text}</pre>
        ) : (
          <img key={at} src={imageAddress(block)} alt={words.tool.resultImage} />
        ),
      )}
    </div>
  );
}
