import { writtenPath } from "./agent-entries.ts";
import { VARIABLE } from "./environment.ts";
import { isRecord, type KeyPath } from "./key-path.ts";
import type { Reading } from "./load.ts";
import { childShape, ROOT_SHAPE, type Shape } from "./shape.ts";
import { treeAt } from "./tree.ts";

export const REDACTED = "<redacted>";

const SECRET_VARIABLE = /TOKEN|SECRET|PASS|KEY|CREDENTIAL|AUTH/;
/** For keys that the schema does not describe, such as an extension's. */
const SECRET_NAME = /(token|secret|pass(word|wd|phrase)?|key|credential|authorization|cookie|webhook_?url)[\d_]*$/i;
const SECRET_GROUP = /^(env|headers)$|(secret|password|key|credential)s$/i;

export const hasSecretName = (key: string): boolean => SECRET_NAME.test(key) || SECRET_GROUP.test(key);

/** The config as it may be printed. A secret shows as the `${VAR}` or reference that leads to it, or not at all. */
export function redactedConfig({ loaded, tree }: Reading): unknown {
  return withoutSecrets(loaded.config, (path) => treeAt(tree, writtenPath(tree, path))?.content);
}

/** `writtenAt` gives a value as the file has it. */
export function withoutSecrets(config: unknown, writtenAt: (path: KeyPath) => unknown): unknown {
  function leaf(value: unknown, shape: Shape | undefined, path: KeyPath, isSecret: boolean): unknown {
    const content = typeof value === "string" ? writtenAt(path) : undefined;
    const written = typeof content === "string" ? content : "";
    const variables = [...written.matchAll(VARIABLE)].flatMap(([, escaped, name = ""]) => (escaped ? [] : [name]));
    if (isSecret) return variables.length > 0 && written.replace(VARIABLE, "") === "" ? written : REDACTED;
    if (typeof value !== "string") return value;
    const isDescribed = Boolean(shape?.type ?? shape?.enum);
    const hidesSecret = variables.some((name) => !isDescribed || SECRET_VARIABLE.test(name));
    return redactAddress(hidesSecret ? written : value);
  }

  function visit(value: unknown, shape: Shape | undefined, path: KeyPath, isSecret: boolean): unknown {
    const child = (inner: unknown, key: string | number): unknown => {
      const own = childShape(shape, key);
      const looksSecret = isSecret || hasSecretName(String(key));
      return visit(inner, own, [...path, key], own?.writeOnly ?? (!own?.type && !own?.enum && looksSecret));
    };
    if (Array.isArray(value))
      return value.map((inner, index) =>
        isSecret || followsSecretFlag(value, index)
          ? visit(inner, undefined, [...path, index], true)
          : child(inner, index),
      );
    if (isRecord(value))
      return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, child(inner, key)]));
    return typeof value === "boolean" || value === null ? value : leaf(value, shape, path, isSecret);
  }

  return visit(config, ROOT_SHAPE, [], false);
}

/** As in `["--api-key", "…"]`. */
function followsSecretFlag(list: unknown[], index: number): boolean {
  const previous = list[index - 1];
  return typeof previous === "string" && previous.startsWith("-") && SECRET_NAME.test(previous);
}

/** Hides a password in an address, and the value of a query parameter or flag with a secret's name. */
function redactAddress(text: string): string {
  return text
    .replace(/(?<=:\/\/)[^/\s]+(?=@)/g, REDACTED)
    .replace(/(?<=^|[?&\s])([\w-]+)=[^&\s]+/g, (pair, name) => (SECRET_NAME.test(name) ? `${name}=${REDACTED}` : pair));
}
