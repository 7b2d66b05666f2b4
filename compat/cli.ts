// `registerCli`. A verb is recorded from the plugin's Commander tree, and its arguments are parsed again to run it.
import { AsyncLocalStorage } from "node:async_hooks";
import { format, stripVTControlCharacters } from "node:util";
import { type CliContribution, type CliInput, type CliOutput, describeError } from "claw/sdk";
import { Command, CommanderError, type Option } from "commander";
import { Exit, untilExit } from "./exit.ts";
import { type Foreign, host, trouble } from "./host.ts";
import { logger } from "./logger.ts";
import { cut, WORD } from "./names.ts";
import { notRegistered } from "./session.ts";

interface Printed {
  out: string;
  errors: string;
}

const MAX_DEPTH = 3;
const registrars: ((context: Foreign) => unknown)[] = [];
const printing = new AsyncLocalStorage<Printed>();
let isCapturing = false;

export function registerCli(registrar: (context: Foreign) => unknown): void {
  registrars.push(registrar);
}

async function buildProgram(): Promise<Command> {
  const program = new Command("claw").exitOverride().allowExcessArguments();
  const { config, workspaceDir } = host;
  const terminal = { ...logger, info: console.log, warn: console.warn, error: console.error };
  for (const registrar of registrars) {
    try {
      await registrar({ program, config, workspaceDir, logger: terminal, parentPath: [] });
    } catch (error) {
      trouble(`has CLI verbs that it failed to declare: ${describeError(error)}`);
    }
  }
  return program;
}

/** claw adds `--json` and `--help` itself. */
function optionsOf(command: Command): Option[] {
  const all = [...command.options, ...(command.parent ? optionsOf(command.parent) : [])];
  const isUsable = ({ long = "" }: Option): boolean => WORD.test(long.slice(2)) && !/^--(json|help)$/.test(long);
  return all.filter((option, at) => isUsable(option) && all.findIndex(({ long }) => long === option.long) === at);
}

const isRepeatable = ({ variadic, defaultValue }: Option): boolean => variadic || Array.isArray(defaultValue);

function describeOption(option: Option, at: number, all: Option[]): NonNullable<CliContribution["options"]>[number] {
  const { short = "", long, required, optional, description } = option;
  const hasShort = /^-[a-gi-zA-Z]$/.test(short) && all.findIndex((other) => other.short === short) === at;
  const name = /[<[](\w+)/.exec(option.flags)?.[1] ?? "value";
  const value = (required && ` <${name}>`) || (optional && ` [${name}]`) || "";
  const flags = `${hasShort ? `${short}, ` : ""}${long}${value}`;
  return { flags, description: cut(description, 300), repeatable: isRepeatable(option) };
}

function describe(command: Command, above: string[]): CliContribution[] {
  const words = [...above, command.name()];
  const path = words.join(" ");
  if (!WORD.test(command.name()) || words.length > MAX_DEPTH) {
    trouble(`has a verb "${path}", whose name claw cannot take`);
    return [];
  }
  for (const { long, flags } of command.options)
    if (!WORD.test(long?.slice(2) ?? "")) trouble(`has an option ${flags} of "${path}", whose name claw cannot take`);
  const usage = command.registeredArguments.map((argument) => {
    const name = `${argument.name()}${argument.variadic ? "..." : ""}`;
    return argument.required ? `<${name}>` : `[${name}]`;
  });
  const own = {
    command: path,
    description: cut(command.description(), 300),
    arguments: usage.join(" "),
    options: optionsOf(command).map(describeOption),
    aliases: command.aliases().filter((alias) => WORD.test(alias)),
    examples: [[path, ...usage.filter((word) => word.startsWith("<"))].join(" ")],
  };
  return [own, ...command.commands.flatMap((child) => describe(child, words))];
}

export async function describeCli(): Promise<CliContribution[]> {
  return (await buildProgram()).commands.flatMap((command) => describe(command, []));
}

function argvFor(command: Command, { args, options }: CliInput): string[] {
  const json = command.options.filter(({ long }) => long === "--json");
  const flags = [...optionsOf(command), ...json].flatMap((option) => {
    const { long = "", negate } = option;
    const value = options[option.attributeName()];
    if (typeof value === "boolean") return value === negate ? [] : [long];
    return [value ?? []].flat().map((each) => `${long}=${each}`);
  });
  return [...flags, "--", ...args.flat().filter((each) => each !== null)];
}

/** What a verb prints is its answer. All else still goes to the log. */
function captureOutput(): void {
  if (isCapturing) return;
  isCapturing = true;
  function divert(
    target: Foreign,
    method: string,
    into: keyof Printed,
    textOf: (...values: Foreign[]) => string,
  ): void {
    const original = target[method].bind(target);
    target[method] = (...values: unknown[]): unknown => {
      const printed = printing.getStore();
      if (!printed) return original(...values);
      printed[into] += textOf(...values);
      values.find((value) => typeof value === "function")?.();
      return true;
    };
  }
  const line = (...values: unknown[]): string => `${format(...values)}\n`;
  for (const method of ["log", "info", "table", "dir"]) divert(console, method, "out", line);
  for (const method of ["warn", "error"]) divert(console, method, "errors", line);
  divert(process.stdout, "write", "out", (chunk) => Buffer.from(chunk).toString());
  divert(process.stderr, "write", "errors", (chunk) => Buffer.from(chunk).toString());
}

function parsedJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

export async function runVerb(path: string, input: CliInput): Promise<CliOutput> {
  captureOutput();
  const program = await buildProgram();
  const words = path.split(" ");
  const command = words.reduce<Command | undefined>(
    (parent, word) => parent?.commands.find((child) => child.name() === word),
    program,
  );
  if (!command) throw notRegistered(`the verb "${path}"`);
  const printed = { out: "", errors: "" };
  process.exitCode = undefined;
  try {
    const argv = [...words, ...argvFor(command, input)];
    await printing.run(printed, () => untilExit(() => program.parseAsync(argv, { from: "user" })));
  } catch (error) {
    const hasEnded = error instanceof Exit || error instanceof CommanderError;
    if (!hasEnded) printed.errors += describeError(error);
    process.exitCode = hasEnded ? error.exitCode : 1;
  }
  const text = stripVTControlCharacters(printed.out).trimEnd();
  const warnings = stripVTControlCharacters(printed.errors).split("\n").filter(Boolean).slice(0, 80);
  const exitCode = Math.min(Math.abs(Number(process.exitCode)) || 0, 125);
  return { text, json: parsedJson(text), warnings: warnings.map((line) => cut(line, 2000)), exitCode };
}
