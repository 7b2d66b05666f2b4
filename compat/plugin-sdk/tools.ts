// Reading a tool's arguments, and shaping its result.
import type { Fields } from "./host.ts";
import { normalizeOptionalString, readStringValue } from "./values.ts";

export interface ToolResult {
  content: { type: "text"; text: string }[];
  details: unknown;
}

interface ParamOptions {
  required?: boolean;
  label?: string;
}

export class ToolInputError extends Error {
  override name = "ToolInputError";
  status = 400;
}

export class ToolAuthorizationError extends ToolInputError {
  override name = "ToolAuthorizationError";
  override status = 403;
}

export function textResult(text: string, details?: unknown): ToolResult {
  return { content: [{ type: "text", text }], details };
}

export const jsonResult = (value: unknown): ToolResult => textResult(JSON.stringify(value, null, 2), value);

/** Models write `chat_id` for `chatId`, so both count. */
function argument(params: Fields, key: string): unknown {
  const snakeCase = key.replace(/([a-z\d])([A-Z])/g, "$1_$2").toLowerCase();
  return Object.hasOwn(params, key) ? params[key] : params[snakeCase];
}

function demanded<Value>(value: Value | undefined, key: string, { required, label }: ParamOptions): Value | undefined {
  if (value === undefined && required) throw new ToolInputError(`${label ?? key} required`);
  return value;
}

export function readStringParam(
  params: Fields,
  key: string,
  options: ParamOptions & { trim?: boolean; allowEmpty?: boolean } = {},
): string | undefined {
  const written = readStringValue(argument(params, key));
  const text = options.trim === false ? written : written?.trim();
  return demanded(options.allowEmpty ? text : text || undefined, key, options);
}

export function readStringOrNumberParam(params: Fields, key: string, options: ParamOptions = {}): string | undefined {
  const value = argument(params, key);
  return demanded(Number.isFinite(value) ? String(value) : normalizeOptionalString(value), key, options);
}

export function readNumberParam(
  params: Fields,
  key: string,
  options: ParamOptions & { integer?: boolean; strict?: boolean } = {},
): number | undefined {
  const text = readStringOrNumberParam(params, key) ?? "none";
  const number = options.strict ? Number(text) : Number.parseFloat(text);
  const rounded = options.integer ? Math.trunc(number) : number;
  return demanded(Number.isFinite(number) ? rounded : undefined, key, options);
}

export function readPositiveIntegerParam(
  params: Fields,
  key: string,
  options: { message?: string; max?: number } = {},
): number | undefined {
  if ((argument(params, key) ?? undefined) === undefined) return undefined;
  const number = readNumberParam(params, key, { strict: true }) ?? 0;
  if (Number.isSafeInteger(number) && number > 0 && number <= (options.max ?? number)) return number;
  throw new ToolInputError(options.message ?? `${key} must be a positive integer`);
}

export function readStringArrayParam(params: Fields, key: string, options: ParamOptions = {}): string[] | undefined {
  const entries = [argument(params, key)].flat().flatMap((entry) => normalizeOptionalString(entry) ?? []);
  return demanded(entries.length > 0 ? entries : undefined, key, options);
}

export function readBooleanParam(params: Fields, key: string): boolean | undefined {
  const word = String(params[key]).trim().toLowerCase();
  return word === "true" || word === "false" ? word === "true" : undefined;
}

export function createActionGate(actions?: Fields): (name: string, otherwise?: boolean) => boolean {
  return (name, otherwise = true) => (actions?.[name] === undefined ? otherwise : actions[name] !== false);
}

/** Where a call of the `message` tool sends to, if it is this action. */
export function extractToolSend(args: Fields, action = "sendMessage"): Fields | null {
  if (normalizeOptionalString(args.action) !== action || !readStringValue(args.to)) return null;
  const threadId = readStringOrNumberParam(args, "threadId");
  return { to: args.to, accountId: normalizeOptionalString(args.accountId), threadId };
}

export function stringEnum(values: readonly string[], options: Fields = {}): Fields {
  return { type: "string", enum: [...values], ...options };
}

/** Both generations of TypeBox leave a property with these marks out of `required`. */
function optional(schema: Fields): Fields {
  return Object.defineProperty({ ...schema, [Symbol.for("TypeBox.Optional")]: "Optional" }, "~optional", {
    value: true,
  });
}

export const optionalStringEnum = (values: readonly string[], options?: Fields): Fields =>
  optional(stringEnum(values, options));
export const optionalPositiveIntegerSchema = (options: Fields = {}): Fields =>
  optional({ type: "integer", minimum: 1, ...options });
