// A command's output as the model reads it.
import type { JobInfo, JobOutput, ToolResult } from "claw/sdk";
import stripAnsi from "strip-ansi";

/** Room for the lines around the output. */
const FRAME_CHARS = 1000;
const MAX_OUTPUT_CHARS = 30_000;

const READ_ONLY = /Read-only file system|Device or resource busy|\bEROFS\b|\bEBUSY\b/;

const HIDDEN_SKILLS = /^(\.agents\/)?skills\/.*: Permission denied$/m;
const HIDDEN_SKILLS_HINT =
  "[Skills' files are hidden from the agent's commands. git leaves them as they were committed]";

function readOnlyHint({ skill, principal }: JobInfo): string {
  if (!skill) {
    return (
      "To commands the system is read-only, and so are instruction files, memory/, skills/, hooks/ and dot entries " +
      "that no command made. Change those with the file tools"
    );
  }
  return (
    `The system and lent files are read-only. A skill can write in its own folder and ~${skill.out ? `, and in ${skill.out}/` : ""}. ` +
    (skill.out
      ? `To change other files it needs: claw grants add ${principal} --workspace rw`
      : "Protected files are not its to change")
  );
}

/** The lines that a terminal would end up showing: no colours, and of a line that was drawn over, its last state. */
export function visibleLines(output: string): string[] {
  const lines = stripAnsi(output)
    .split("\n")
    .map((line) => (line.split("\r").findLast(Boolean) ?? "").replace(/(?!\t)\p{Cc}/gu, ""));
  return lines.at(-1) === "" ? lines.slice(0, -1) : lines;
}

export const roomFor = (maxResultChars: number): number =>
  Math.max(500, Math.min(maxResultChars - FRAME_CHARS, MAX_OUTPUT_CHARS));

/** Keeps the start and more of the end, which is where commands say how things went. */
export function clip({ job, text, dropped }: JobOutput, room: number): { text: string; isClipped: boolean } {
  const whole = visibleLines(text).join("\n");
  const lead = dropped > 0 ? `[${dropped} earlier characters are no longer kept.]\n` : "";
  if (whole.length <= room) return { text: lead + whole, isClipped: false };
  const [start, end] = [whole.slice(0, room / 4), whole.slice((-room * 3) / 4)];
  const readOn = `Read them with process {"action": "log", "sessionId": "${job.id}", "offset": 0}`;
  const marker = `[${whole.length - start.length - end.length} characters are left out. ${readOn}]`;
  return { text: `${lead}${start}\n${marker}\n${end}`.toWellFormed(), isClipped: true };
}

/** Ends `text` with what was refused, how the command stands, and as whom it ran. */
export function resultOf({ job, refusals }: JobOutput, text: string): ToolResult {
  const { id, end, principal, place, node } = job;
  const standing = end?.text ?? `Still running, with sessionId ${id}. Follow it with process`;
  const where = { host: "on the host", node: `on the node "${node}"`, sandbox: "in the sandbox" }[place];
  const lines = [
    text || (end ? "(no output)" : "(no new output)"),
    ...refusals.map((refusal) => `[Refused: ${refusal}]`),
    // A skill's script may well swallow the error.
    ...(place === "sandbox" && (end?.code || job.skill) && READ_ONLY.test(text) ? [`[${readOnlyHint(job)}]`] : []),
    ...(place === "sandbox" && !job.skill && HIDDEN_SKILLS.test(text) ? [HIDDEN_SKILLS_HINT] : []),
    ...job.notes.map((note) => `[${note}]`),
  ];
  const status = end ? (end.code === 0 ? "completed" : "failed") : "running";
  return {
    content: [{ type: "text", text: `${lines.join("\n")}\n[${standing}; ${principal}, ${where}]` }],
    isError: status === "failed",
    details: { status, sessionId: id, exitCode: end?.code, signal: end?.signal ?? undefined, principal, host: place },
  };
}
