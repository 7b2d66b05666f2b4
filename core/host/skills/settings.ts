// What `skills.entries.<key>` gives a skill's commands.
import type { SecretInput } from "../../state/config/schema.ts";

export interface SkillEntry {
  apiKey?: SecretInput | undefined;
  env?: Record<string, string> | undefined;
  config?: unknown;
}

const SECRET_NAME =
  /KEY|TOKEN|SECRET|PASS|PWD|AUTH(?!OR(?!I[SZ]))|CRED|COOKIE|SESSION|PRIVATE|BEARER|WEBHOOK|(^|_)(PAT|PIN|DSN)$/i;
const SETTING_NAME = /(^|_)(ID|MODEL|DIR|PATH|FILE)$/i;
const URL_WITH_LOGIN = /^\w+:\/\/([^/]*@|.*[?&][^=]*(key|token|secret|sig|pass))/i;

/** Whether a variable may be shown as it is: neither its name nor its value looks like a credential's. */
export function isPlainSetting(name: string, value: string): boolean {
  if (SECRET_NAME.test(name) || URL_WITH_LOGIN.test(value) || /secret|password/i.test(value)) return false;
  const words = value.replace(/^\w+:\/\/[^/]*/, "").split(/[^\w+=-]+/);
  return SETTING_NAME.test(name) || !words.some((word) => word.length >= 16 && /\d|[a-z][A-Z]/.test(word));
}

/** `slots` are the names that the skill holds as secrets, which no value makes plain. */
export function sortEntry(
  { apiKey, env = {} }: SkillEntry,
  primaryEnv: string | undefined,
  slots: string[],
): { plain: Record<string, string>; secret: Map<string, SecretInput> } {
  const plain: Record<string, string> = {};
  // Most skills name no primaryEnv. With one slot, the key can only be meant for that.
  const primary = primaryEnv ?? (slots.length === 1 ? slots[0] : undefined);
  const secret = new Map<string, SecretInput>(primary && apiKey ? [[primary, apiKey]] : []);
  for (const [name, value] of Object.entries(env).filter(([, each]) => each !== "")) {
    if (name !== primary && !slots.includes(name) && isPlainSetting(name, value)) plain[name] = value;
    else secret.set(name, value);
  }
  return { plain, secret };
}
