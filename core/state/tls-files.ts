import { join } from "node:path";
import type { Config } from "./config/schema.ts";
import { type HomePaths, resolveUserPath } from "./paths.ts";

export interface TlsFiles {
  cert: string;
  key: string;
  ca: string | undefined;
}

export function tlsFilesOf({ root, credentials }: HomePaths, tls: Config["gateway"]["tls"]): TlsFiles {
  return {
    cert: resolveUserPath(tls.certPath || join(credentials, "tls", "cert.pem"), root),
    key: resolveUserPath(tls.keyPath || join(credentials, "tls", "key.pem"), root),
    ca: tls.caPath ? resolveUserPath(tls.caPath, root) : undefined,
  };
}

/** The gateway's copy of the certificate that it serves, by which the command line knows it under any name. */
export const servedCertificateFile = ({ credentials }: HomePaths): string => join(credentials, "tls", "served.pem");
