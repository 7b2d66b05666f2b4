// The key of a node or of the command line, and what it remembers between runs.
import { createPrivateKey, createPublicKey, generateKeyPairSync, hash, sign } from "node:crypto";
import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import writeFileAtomic from "write-file-atomic";
import type { HomePaths } from "../../core/state/paths.ts";
import { ClawError, describeError } from "../../sdk/protocol/error.ts";

export interface Remembered {
  url?: string;
  /** Of the certificate at `url`. */
  tlsFingerprint?: string | undefined;
  displayName?: string;
  deviceToken?: string;
}

interface Claims {
  client: { id: string; mode: string; platform: string };
  role: string;
  scopes: string[];
  token: string | undefined;
}

export class Identity {
  readonly id: string;
  readonly publicKey: string;
  readonly #file: string;
  #saved: Remembered & { privateKey: string };

  constructor({ credentials }: HomePaths, kind: "node" | "cli" = "node") {
    this.#file = join(credentials, `${kind}.json`);
    mkdirSync(credentials, { recursive: true, mode: 0o700 });
    const newKey = (): string =>
      String(generateKeyPairSync("ed25519").privateKey.export({ type: "pkcs8", format: "pem" }));
    try {
      this.#saved = existsSync(this.#file) ? JSON.parse(readFileSync(this.#file, "utf8")) : { privateKey: newKey() };
      this.publicKey = createPublicKey(this.#saved.privateKey).export({ format: "jwk" }).x ?? "";
    } catch (error) {
      const message = `Cannot read ${this.#file}: ${describeError(error)}`;
      throw new ClawError("INVALID_IDENTITY", message, "Remove it, and pair this machine again");
    }
    this.id = hash("sha256", Buffer.from(this.publicKey, "base64url"));
  }

  get remembered(): Remembered {
    return this.#saved;
  }

  remember(changes: Remembered): void {
    this.#saved = { ...this.#saved, ...changes };
    writeFileAtomic.sync(this.#file, `${JSON.stringify(this.#saved, null, 2)}\n`, { mode: 0o600 });
  }

  /** The `device` of a `connect` request that has these other params. */
  prove({ client, role, scopes, token }: Claims, nonce: string, signedAt: number): object {
    const fields = [
      "v3",
      this.id,
      client.id,
      client.mode,
      role,
      scopes,
      signedAt,
      token ?? "",
      nonce,
      client.platform,
      "",
    ];
    const signature = sign(null, Buffer.from(fields.join("|")), createPrivateKey(this.#saved.privateKey));
    return { id: this.id, publicKey: this.publicKey, signature: signature.toString("base64url"), signedAt, nonce };
  }
}
