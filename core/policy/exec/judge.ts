// The verdict on a command as it will be run, on a gateway and on a node alike. The parser loads only when it is needed.
import type { AllowRule } from "./allowlist.ts";
import type { ExecQuestion } from "./decide.ts";
import { type ExecVerdict, quickVerdict } from "./settings.ts";

/** On a terminal, a pager or an editor would start a shell for whoever types. */
export const NO_SHELL_ESCAPES: Readonly<Record<string, string>> = {
  PAGER: "cat",
  GIT_PAGER: "cat",
  LESSSECURE: "1",
  EDITOR: "false",
  VISUAL: "false",
  GIT_EDITOR: "false",
};

export async function judgeCommand(
  question: Omit<ExecQuestion, "allowlist">,
  hasTerminal: boolean,
  rules: () => AllowRule[],
): Promise<ExecVerdict> {
  const quick = quickVerdict(question.settings, question.command);
  if (quick) return quick;
  const { decideExec } = await import("./decide.ts");
  if (!hasTerminal) return decideExec({ ...question, allowlist: rules() });
  // A rule for certain arguments says nothing of what may be typed afterwards.
  const verdict = await decideExec({ ...question, allowlist: rules().filter(({ args }) => !args) });
  return { ...verdict, remember: [] };
}
