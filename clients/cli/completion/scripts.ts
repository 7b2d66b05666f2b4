// Completion scripts, made from the command tree. Extensions supply some of its words, so none is written unquoted.
import type { Command } from "commander";
import { oneLine } from "../output.ts";

export type Shell = "bash" | "zsh" | "fish";

/** What may come after a command's words, or after those and an option that takes a value. */
interface Context {
  /** Such as `claw gateway run` or `claw gateway run --port`. */
  path: string;
  offers: [word: string, description: string][];
}

const isWord = (text: string): boolean => /^[\w.-]+$/.test(text);
const plainly = (words: readonly string[] = []): Context["offers"] => words.map((word) => [word, ""]);

function contextsOf(command: Command, path: string): Context[] {
  const help = command.createHelp();
  const options = help.visibleOptions(command);
  const offers: Context["offers"] = [
    ...help.visibleCommands(command).map((each): [string, string] => [each.name(), each.description()]),
    ...command.registeredArguments.flatMap(({ argChoices }) => plainly(argChoices)),
    ...options.map(({ long, short, description }): [string, string] => [long ?? short ?? "", description]),
  ];
  const values = command.options
    .filter(({ required }) => required)
    .flatMap(({ long, short, argChoices }) =>
      [long, short].flatMap((flag) =>
        flag && isWord(flag) ? { path: `${path} ${flag}`, offers: plainly(argChoices) } : [],
      ),
    );
  const below = command.commands.flatMap((each) =>
    [each.name(), ...each.aliases()].filter(isWord).flatMap((name) => contextsOf(each, `${path} ${name}`)),
  );
  const own = [{ path, offers }, ...values].map((each) => ({
    ...each,
    offers: each.offers.filter(([word]) => isWord(word)),
  }));
  return [...own, ...below];
}

const quoted = (text: string): string => `'${text.replaceAll("'", "'\\''")}'`;
const fishQuoted = (text: string): string => `'${text.replace(/['\\]/g, "\\$&")}'`;
const brief = (description: string): string => oneLine(description, 70);

// Each script finds the context in the same way. A word that extends the path to a known one is taken; the word after
// an option that takes a value leads back; any other is passed over. Where nothing is on offer, files are.

function bash(contexts: Context[]): string {
  const cases = contexts.map(
    ({ path, offers }) => `    ${quoted(path)}) offers=${quoted(offers.map(([word]) => word).join(" "))} ;;`,
  );
  return `_claw_offers() {
  case "$1" in
${cases.join("\n")}
    *) return 1 ;;
  esac
}
_claw() {
  local context=claw offers word current="\${COMP_WORDS[COMP_CWORD]}"
  for word in "\${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    if [[ $word == = ]]; then continue
    elif [[ $context == *' -'* ]]; then context="\${context% *}"
    elif _claw_offers "$context $word"; then context="$context $word"
    fi
  done
  _claw_offers "$context"
  COMPREPLY=()
  for word in $offers; do
    [[ $word == "$current"* && ($word != -* || $current == -*) ]] && COMPREPLY+=("$word")
  done
  return 0
}
complete -o default -F _claw claw
`;
}

function zsh(contexts: Context[]): string {
  const described = ([word, description]: [string, string]): string =>
    quoted(description ? `${word}:${brief(description)}` : word);
  const cases = contexts.map(
    ({ path, offers }) => `    ${quoted(path)}) offers=(${offers.map(described).join(" ")}) ;;`,
  );
  return `#compdef claw
_claw_offers() {
  case "$1" in
${cases.join("\n")}
    *) return 1 ;;
  esac
}
_claw() {
  local place=claw word
  local -a offers
  for word in "\${(@)words[2,CURRENT-1]}"; do
    if [[ $place == *' -'* ]]; then place="\${place% *}"
    elif _claw_offers "$place $word"; then place="$place $word"
    fi
  done
  _claw_offers "$place"
  [[ $PREFIX == -* ]] || offers=("\${(@)offers:#-*}")
  _describe claw offers || _files
}
compdef _claw claw
# Loaded from $fpath, this file is itself the function.
if [[ $funcstack[1] == _claw ]]; then _claw "$@"; fi
`;
}

function fish(contexts: Context[]): string {
  const cases = contexts.map(({ path, offers }) => {
    const pairs = offers.flatMap(([word, description]) => [word, brief(description)]).map(fishQuoted);
    return `    case ${fishQuoted(path)}\n      ${offers.length > 0 ? `printf '%s\\t%s\\n' ${pairs.join(" ")}` : "true"}`;
  });
  return `function __claw_offers
  switch "$argv[1]"
${cases.join("\n")}
    case '*'
      return 1
  end
end
function __claw
  set -l context claw
  for word in (commandline -opc)[2..]
    if string match -q -- '* -*' $context
      set context (string split -r -m1 -- ' ' $context)[1]
    else if __claw_offers "$context $word" >/dev/null
      set context "$context $word"
    end
  end
  if string match -q -- '-*' (commandline -ct)
    __claw_offers $context
  else
    __claw_offers $context | string match -v -- '-*'; or __fish_complete_path (commandline -ct)
  end
end
complete -c claw -f -a '(__claw)'
`;
}

export const completionScript = (program: Command, shell: Shell): string =>
  ({ bash, zsh, fish })[shell](contextsOf(program, "claw"));
