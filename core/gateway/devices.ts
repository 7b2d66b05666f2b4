import { createHmac, createPublicKey, hash, type KeyObject, randomBytes, verify } from "node:crypto";
import type { Database } from "../state/database.ts";
import type { AuthFailure } from "./auth.ts";
import type { ConnectParams } from "./handshake.ts";

export interface PairedDevice {
  scopes: string[];
  token: string;
  pairedAt: number;
}

const MAX_CLOCK_SKEW_MS = 120_000;

function parsePublicKey(text: string): KeyObject | undefined {
  try {
    const x = Buffer.from(text, "base64url").toString("base64url");
    const key = createPublicKey(
      text.includes("BEGIN PUBLIC KEY") ? text : { format: "jwk", key: { kty: "OKP", crv: "Ed25519", x } },
    );
    return key.asymmetricKeyType === "ed25519" ? key : undefined;
  } catch {
    return undefined;
  }
}

/** Checks that a client holds its device's key, and signed this very handshake with it. */
export function checkDevice(params: ConnectParams, nonce: string, now: number): AuthFailure | undefined {
  const { device, client, auth = {}, role = "operator", scopes = [] } = params;
  if (!device) return undefined;
  const fail = (code: string, message: string): AuthFailure => ({ code: `DEVICE_AUTH_${code}`, message });
  const key = parsePublicKey(device.publicKey);
  if (!key) return fail("PUBLIC_KEY_INVALID", "The device's public key is not an Ed25519 key");
  const raw = Buffer.from(key.export({ format: "jwk" }).x ?? "", "base64url");
  if (device.id !== hash("sha256", raw))
    return fail("DEVICE_ID_MISMATCH", "The device's id is not the digest of its key");
  if (Math.abs(now - device.signedAt) > MAX_CLOCK_SKEW_MS) {
    return fail("SIGNATURE_EXPIRED", "The device's signature is over two minutes off. Check its clock");
  }
  if (!device.nonce) return fail("NONCE_REQUIRED", "The device must sign the challenge's nonce");
  if (device.nonce !== nonce) return fail("NONCE_MISMATCH", "The device signed another challenge");

  const token = auth.token ?? auth.deviceToken ?? auth.bootstrapToken ?? "";
  const common = [device.id, client.id, client.mode, role, scopes.join(","), device.signedAt, token, nonce];
  const lower = (text = ""): string => text.trim().replace(/[A-Z]/g, (letter) => letter.toLowerCase());
  const forms = [
    ["v3", ...common, lower(client.platform), lower(client.deviceFamily)],
    ["v2", ...common],
  ];
  const signature = Buffer.from(device.signature, "base64url");
  const isSigned = forms.some((fields) => verify(null, Buffer.from(fields.join("|")), key, signature));
  return isSigned ? undefined : fail("SIGNATURE_INVALID", "The device's signature does not match");
}

/** Paired devices. A token is derived from the admin secret, so none is stored and changing that secret ends them all. */
export class Devices {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  find(id: string, role: string, adminSecret: string): PairedDevice | undefined {
    const sql = "SELECT scopes, token_seed AS seed, paired_at AS pairedAt FROM devices WHERE id = ? AND role = ?";
    const row = this.#db.get<{ scopes: string; seed: string; pairedAt: number }>(sql, id, role);
    if (!row) return undefined;
    const token = createHmac("sha256", row.seed).update(adminSecret).digest("base64url");
    return { scopes: JSON.parse(row.scopes), token, pairedAt: row.pairedAt };
  }

  /** Adds to the scopes of a device that is already paired. */
  pair(device: { id: string; publicKey: string }, role: string, scopes: string[], adminSecret: string): PairedDevice {
    const known = this.find(device.id, role, adminSecret);
    if (known && scopes.every((scope) => known.scopes.includes(scope))) return known;
    const all = JSON.stringify([...new Set([...(known?.scopes ?? []), ...scopes])]);
    this.#db.run(
      "INSERT INTO devices (id, role, public_key, scopes, token_seed, paired_at) VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET scopes = excluded.scopes",
      ...[device.id, role, device.publicKey, all, randomBytes(32).toString("hex"), Date.now()],
    );
    return this.find(device.id, role, adminSecret) as PairedDevice;
  }
}
