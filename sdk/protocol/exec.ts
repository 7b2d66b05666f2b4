// The commands that the `exec` permission gives, as they cross the boundary.
import * as Type from "typebox";
import type { Label } from "./flow.ts";

const Word = Type.String({ maxLength: 32 });

export const CommandRequest = Type.Object({
  /** One line for a shell. The limit is below what Linux takes as a single argument. */
  command: Type.String({ minLength: 1, maxLength: 120_000 }),
  workdir: Type.Optional(Type.String({ maxLength: 4096 })),
  env: Type.Optional(
    Type.Record(Type.String(), Type.String({ maxLength: 120_000 }), {
      propertyNames: { pattern: "^[A-Za-z_][A-Za-z0-9_]*$" },
      maxProperties: 100,
    }),
  ),
  pty: Type.Optional(Type.Boolean()),
  /** Keeps standard input open for `write`. */
  input: Type.Optional(Type.Boolean()),
  timeoutSec: Type.Optional(Type.Number({ exclusiveMinimum: 0 })),
  /** Runs it as the calling agent, with the agent's grant and not the extension's. Needs the `control` permission. */
  asAgent: Type.Optional(Type.Boolean()),
  /** With `asAgent`: the skill whose command it is, or "none". Left out, claw works that out. */
  skill: Type.Optional(Type.String({ maxLength: 200 })),
  /** These can narrow the owner's policy or lead to a question, and never widen it. */
  host: Type.Optional(Type.Enum(["auto", "sandbox", "gateway", "node"])),
  /** Which node, by its id or name. */
  node: Type.Optional(Type.String({ minLength: 1, maxLength: 256 })),
  elevated: Type.Optional(Type.Boolean()),
  security: Type.Optional(Word),
  ask: Type.Optional(Word),
});
export type CommandRequest = Type.Static<typeof CommandRequest>;

export interface JobInfo {
  id: string;
  command: string;
  /** Whose grant it runs under. */
  principal: string;
  /** For a skill's command: the folder in the workspace that is always its to write. */
  skill?: { out: string | undefined } | undefined;
  /** What its caller should know of how it runs. */
  notes: string[];
  place: "sandbox" | "host" | "node";
  /** The name of the node that it runs on. */
  node?: string | undefined;
  hasTerminal: boolean;
  startedAt: number;
  /** How long the owner wants a command waited for before it goes to the background. */
  yieldMs: number;
  /** Absent while it runs. `text` says how it ended, in words. */
  end?: { code: number | null; signal: string | null; text: string; at: number };
}

export interface JobOutput {
  job: JobInfo;
  /** Standard output and standard error together. */
  text: string;
  /** Characters before `text` that were asked for and are no longer kept. */
  dropped: number;
  /** What claw refused it, each with the remedy. */
  refusals: string[];
  /** Outside a tool call, with `control`: whose text the output may hold. Pass them on with it. */
  labels?: Label[] | undefined;
}
