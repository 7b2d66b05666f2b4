// The one line that has a shell load completion. It asks claw at the first Tab, so it never goes stale or slows a start.
import { appendFileSync, existsSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import writeFileAtomic from "write-file-atomic";
import type { Shell } from "./scripts.ts";

const MARK = "# added by claw completion";
const MARKED_LINE = new RegExp(`^.*${MARK}\\r?(\\n|$)`, "gm");

const loader = (shell: Shell): string => `_claw_load() { eval "$(claw completion ${shell})" && _claw "$@"; }`;

const LINES: Record<Shell, string> = {
  bash: `${loader("bash")}; complete -o default -F _claw_load claw`,
  zsh: `(( $+functions[compdef] )) || { autoload -Uz compinit; compinit -i; }; ${loader("zsh")}; compdef _claw_load claw`,
  fish: "claw completion fish | source",
};

function profiles(): Record<Shell, string> {
  const { ZDOTDIR, XDG_CONFIG_HOME } = process.env;
  return {
    // A Mac's terminals start login shells, which do not read .bashrc.
    bash: join(homedir(), process.platform === "darwin" ? ".bash_profile" : ".bashrc"),
    zsh: join(ZDOTDIR || homedir(), ".zshrc"),
    fish: join(XDG_CONFIG_HOME || join(homedir(), ".config"), "fish", "completions", "claw.fish"),
  };
}

/** As bytes, one to a character, so that whatever else the file holds is written back as it was. */
const read = (file: string): string => (existsSync(file) ? readFileSync(file, "latin1") : "");

export function installCompletion(shell: Shell): string {
  const file = profiles()[shell];
  const text = read(file);
  mkdirSync(dirname(file), { recursive: true });
  if (!text.includes(MARK)) appendFileSync(file, `${/[^\n]$/.test(text) ? "\n" : ""}${LINES[shell]} ${MARK}\n`);
  return file;
}

export const profilesWithCompletion = (): string[] =>
  Object.values(profiles()).filter((file) => read(file).includes(MARK));

export function removeCompletion(file: string): void {
  const rest = read(file).replace(MARKED_LINE, "");
  if (rest === "" && file === profiles().fish) rmSync(file);
  else writeFileAtomic.sync(file, Buffer.from(rest, "latin1"));
}
