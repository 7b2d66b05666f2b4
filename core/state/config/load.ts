// One reading of the config: parse and include, gather variables, substitute, fill in defaults, validate.
import type { Environment, HomePaths } from "../paths.ts";
import { foldAgents, writtenPath } from "./agent-entries.ts";
import { checkMeaning, checkSchema } from "./check.ts";
import { conform, type Report } from "./conform.ts";
import { gatherEnvironment, Room } from "./environment.ts";
import { Disk } from "./files.ts";
import type { ConfigIssue, Findings } from "./issue.ts";
import { formatKeyPath, type KeyPath } from "./key-path.ts";
import { redactedConfig } from "./redact.ts";
import { checkSandboxes } from "./sandbox-values.ts";
import type { Config } from "./schema.ts";
import { lineOf, plainValue, type Tree, TreeReader, treeAt } from "./tree.ts";

export interface LoadedConfig {
  config: Config;
  /** The process's variables, then those of ./.env, <home>/.env and the config's `env`; the first wins. */
  env: Environment;
  warnings: ConfigIssue[];
  /** Every file read, .env files too. */
  files: string[];
  /** The file and line of a key, for others' errors. Undefined for a key that no file holds. */
  locate(path: (string | number)[]): { file: string; line: number } | undefined;
  /** The config as it may be printed. */
  redacted(): unknown;
}

export interface Reading {
  /** Fit for use only when there are no errors. */
  loaded: LoadedConfig;
  errors: ConfigIssue[];
  tree: Tree;
  /** What the files say together, with no variable substituted. */
  written: unknown;
  /** Whether the main file is missing or has nothing in it. */
  isBlank: boolean;
}

export function readConfig(paths: HomePaths, processEnv: Environment, cwd: string, disk = new Disk()): Reading {
  const { errors, warnings }: Findings = { errors: [], warnings: [] };
  const tree = new TreeReader(paths, disk, { errors, warnings }).read();
  const isBlank = errors.length === 0 && tree.places.length === 0;
  const written = plainValue(tree);
  const env = gatherEnvironment(written, { paths, env: processEnv, cwd, disk }, warnings);

  const issueAt = (...[path, problem]: Parameters<Report>): ConfigIssue => {
    // A missing key is reported at the object that lacks it.
    const place = (treeAt(tree, path) ?? treeAt(tree, path.slice(0, -1)))?.places.at(-1);
    if (path.length === 0 || !place) return { file: paths.config, ...problem };
    return { ...lineOf(place), key: formatKeyPath(path), ...problem };
  };
  const warn: Report = (path, problem) => warnings.push(issueAt(path, problem));
  const room = new Room();
  const config = conform(written, env, warn, room) as Config;
  if (room.problem) errors.push(issueAt([], room.problem));
  if (errors.length === 0) {
    const unset = new Map(warnings.filter(({ variable }) => variable).map((warning) => [warning.key, warning]));
    // An unset variable is the cause of whatever else is wrong with its key.
    const fail: Report = (path, problem) => errors.push(unset.get(formatKeyPath(path)) ?? issueAt(path, problem));
    checkSchema(written, config, fail);
    checkMeaning(config, fail);
    checkSandboxes(config, fail, warn);
  }
  if (errors.length === 0) config.agents.list = foldAgents(config.agents);

  const locate = (path: KeyPath): ReturnType<LoadedConfig["locate"]> => {
    const place = treeAt(tree, writtenPath(tree, path))?.places.at(-1);
    return place && lineOf(place);
  };
  const files = disk.files.filter((file) => disk.realPath(file));
  const loaded = { config, env, warnings, files, locate, redacted: (): unknown => redactedConfig(reading) };
  const reading: Reading = { loaded, errors, tree, written, isBlank };
  return reading;
}
