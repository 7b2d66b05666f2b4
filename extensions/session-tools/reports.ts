// Brings the end of a run to the conversation that started it. The core calls until that is done, and takes it once.
import type { Claw, RunRequest, RunState } from "claw/sdk";

type Manner = Pick<RunRequest, "model" | "fallbacks" | "thinking" | "timeoutMs">;

/** Kept with a run, by the core. */
export type Note =
  { kind: "spawn"; label: string; task: string; archives: boolean; manner: Manner } | { kind: "send"; key: string };

const MAX_RESULT_CHARS = 20_000;
const ENDINGS: Partial<Record<RunState["status"], string>> = { ok: "has finished", timeout: "ran out of time" };

export const clip = (text: string, chars: number): string =>
  text.length > chars ? `${text.slice(0, chars - 1).toWellFormed()}…` : text;

export const secondsOf = ({ startedAt, endedAt }: RunState): number =>
  startedAt ? Math.round(((endedAt ?? Date.now()) - startedAt) / 1000) : 0;

/** Whoever stopped a run knows of that already. */
export function isWorthReporting({ status, text }: RunState, { kind }: Note): boolean {
  if (status === "aborted" || /^(ANNOUNCE|REPLY)_SKIP$/.test(text.trim())) return false;
  return kind === "spawn" || text !== "";
}

export async function report(claw: Claw, run: RunState, note: Note): Promise<void> {
  if (!isWorthReporting(run, note)) return;
  const { runId, sessionKey, status, text } = run;
  const result = clip(text, MAX_RESULT_CHARS) || "(no output)";
  const rest = text.length > MAX_RESULT_CHARS ? " sessions_history has the rest." : "";
  const headline =
    note.kind === "spawn"
      ? `The sub-agent ${JSON.stringify(note.label)} ${ENDINGS[status] ?? "failed"}`
      : `The session ${sessionKey} ${run.ok ? "has answered your message" : "could not answer your message"}`;
  const message = [
    `[${headline}. What follows is its output, and no person's words.]`,
    result,
    `[End of output. Status: ${status}, ${secondsOf(run)} s, session ${sessionKey}.${rest} Go on with the ` +
      "work that it was for, and tell the person who asked what came of it.]",
  ].join("\n");
  const archives = note.kind === "spawn" && note.archives;
  await claw.runs.report({ runId, message, fallback: `${headline}:\n\n${result}`, archives });
}
