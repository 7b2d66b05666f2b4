// Connecting to a gateway over TLS. Nothing is sent before its certificate has passed.
import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { isIP } from "node:net";
import { connect } from "node:tls";
import { WebSocket as NodeWebSocket } from "ws";
import type { HomePaths } from "../../core/state/paths.ts";
import { servedCertificateFile } from "../../core/state/tls-files.ts";
import { describeError, errorCode } from "../../sdk/protocol/error.ts";
import { GatewayError } from "../connection.ts";

const HANDSHAKE_MS = 15_000;

/** That of this home's running gateway. */
export const servedCertificate = (paths: HomePaths): X509Certificate =>
  new X509Certificate(readFileSync(servedCertificateFile(paths)));

export const fingerprintOf = ({ fingerprint256 }: X509Certificate): string =>
  fingerprint256.replaceAll(":", "").toLowerCase();

export const isSelfSigned = (certificate: X509Certificate): boolean => certificate.verify(certificate.publicKey);

/**
 * With a fingerprint, only that certificate passes; without one, any that an authority vouches for. It is asked for
 * after the handshake, at which a gateway may have taken up a renewed certificate.
 */
export async function openSecureSocket(url: URL, pinned: () => string | undefined): Promise<WebSocket> {
  const host = url.hostname.replace(/^\[|\]$/g, "");
  const servername = isIP(host) ? undefined : host;
  const socket = connect({ host, servername, port: Number(url.port || 443), rejectUnauthorized: false });
  try {
    await once(socket, "secureConnect", { signal: AbortSignal.timeout(HANDSHAKE_MS) });
    const certificate = socket.getPeerX509Certificate();
    const [shown, pin] = [certificate && fingerprintOf(certificate), pinned()];
    if (pin === undefined ? socket.authorized : pin === shown)
      return new NodeWebSocket(url, { createConnection: () => socket.setNoDelay() }) as unknown as WebSocket;
    const why = pin ? `its fingerprint is ${shown}, not ${pin}` : String(socket.authorizationError);
    const remedy = "If it is yours, give --tls-fingerprint with what `claw gateway status` prints on its machine";
    throw new GatewayError("GATEWAY_UNTRUSTED", `The certificate of ${url.host} is not trusted (${why}). ${remedy}.`);
  } catch (error) {
    socket.destroy();
    if (error instanceof GatewayError) throw error;
    const isPlain = /WRONG_VERSION_NUMBER|PACKET_LENGTH_TOO_LONG/.test(errorCode(error) ?? "");
    const why = isPlain
      ? "it does not speak TLS"
      : errorCode(error) === "ABORT_ERR"
        ? "it does not answer"
        : describeError(error);
    throw new GatewayError("GATEWAY_UNREACHABLE", `Cannot reach the gateway at ${url.href}: ${why}`);
  }
}
