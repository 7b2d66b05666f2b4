// Stored secrets, which a client may write and remove but never read.
import type { Home } from "../../core/host/home.ts";
import type { SecretId } from "../../core/policy/secret-store.ts";
import { endLoans, recordDecision } from "../../registry/install/records.ts";
import { ClawError } from "../../sdk/protocol/error.ts";
import { findHolder } from "../cli/extensions.ts";

export function storeSecret(home: Home, { principal: named, name }: SecretId, value: string): void {
  const { principal } = findHolder(home, named);
  home.secrets.set({ principal, name }, value);
  recordDecision(home, principal, "secrets.set", name);
  home.forgetCatalogue();
}

export function dropSecret(home: Home, { principal, name }: SecretId): void {
  if (!home.secrets.remove({ principal, name })) {
    throw new ClawError("SECRET_NOT_SET", `${principal} has no secret ${name} of its own`, "See `claw secrets list`");
  }
  endLoans(home, principal, name);
  recordDecision(home, principal, "secrets.remove", name);
  home.forgetCatalogue();
}
