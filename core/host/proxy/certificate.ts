// Writes the two kinds of certificate that the proxy needs (RFC 5280), and reads none. A whole X.509 library takes
// longer to load than a container takes to start, and the authority must exist before the first command.
import { createHash, type KeyObject, randomBytes, sign, X509Certificate } from "node:crypto";
import * as asn1 from "asn1js";
import ipaddr from "ipaddr.js";
import { isAddress, withoutBrackets } from "../../policy/net-pattern.ts";

export const DAY_MS = 86_400_000;

const sequence = (...value: asn1.AsnType[]): asn1.Sequence => new asn1.Sequence({ value });
const oid = (value: string): asn1.ObjectIdentifier => new asn1.ObjectIdentifier({ value });
const octets = (valueHex: ArrayBuffer | Uint8Array): asn1.OctetString => new asn1.OctetString({ valueHex });
const yes = (): asn1.Boolean => new asn1.Boolean({ value: true });
const explicit = (tagNumber: number, value: asn1.AsnType): asn1.Constructed =>
  new asn1.Constructed({ idBlock: { tagClass: 3, tagNumber }, value: [value] });
const implicit = (tagNumber: number, valueHex: Uint8Array): asn1.Primitive =>
  new asn1.Primitive({ idBlock: { tagClass: 3, tagNumber }, valueHex });
const extension = (id: string, value: asn1.AsnType, { critical = false } = {}): asn1.Sequence =>
  sequence(oid(id), ...(critical ? [yes()] : []), octets(value.toBER()));

const OID = {
  ecdsaWithSha256: "1.2.840.10045.4.3.2",
  commonName: "2.5.4.3",
  subjectKeyId: "2.5.29.14",
  keyUsage: "2.5.29.15",
  subjectAltName: "2.5.29.17",
  basicConstraints: "2.5.29.19",
  authorityKeyId: "2.5.29.35",
  extendedKeyUsage: "2.5.29.37",
  serverAuth: "1.3.6.1.5.5.7.3.1",
};

const spki = (key: KeyObject): Buffer => key.export({ type: "spki", format: "der" });
const keyId = (key: KeyObject): Buffer => createHash("sha256").update(spki(key)).digest().subarray(0, 20);

function nameOf(key: KeyObject): asn1.Sequence {
  const value = new asn1.Utf8String({ value: `claw ${keyId(key).toString("hex", 0, 8)}` });
  return sequence(new asn1.Set({ value: [sequence(oid(OID.commonName), value)] }));
}

function daysFromNow(days: number): asn1.UTCTime {
  const valueDate = new Date(Math.floor(Date.now() / 1000) * 1000 + days * DAY_MS);
  return valueDate.getUTCFullYear() < 2050 ? new asn1.UTCTime({ valueDate }) : new asn1.GeneralizedTime({ valueDate });
}

export interface KeyPair {
  publicKey: KeyObject;
  privateKey: KeyObject;
}

function issue(issuer: KeyPair, subject: KeyObject, days: number, extensions: asn1.Sequence[]): string {
  const algorithm = sequence(oid(OID.ecdsaWithSha256));
  const body = sequence(
    explicit(0, new asn1.Integer({ value: 2 })),
    // The first byte keeps the serial number positive, and in its shortest form.
    new asn1.Integer({ valueHex: Uint8Array.of(1, ...randomBytes(15)) }),
    algorithm,
    nameOf(issuer.publicKey),
    sequence(daysFromNow(-1), daysFromNow(days)),
    nameOf(subject),
    asn1.fromBER(spki(subject)).result,
    explicit(
      3,
      sequence(
        extension(OID.subjectKeyId, octets(keyId(subject))),
        extension(OID.authorityKeyId, sequence(implicit(0, keyId(issuer.publicKey)))),
        ...extensions,
      ),
    ),
  );
  const signature = new asn1.BitString({ valueHex: sign("sha256", Buffer.from(body.toBER()), issuer.privateKey) });
  return new X509Certificate(Buffer.from(sequence(body, algorithm, signature).toBER())).toString();
}

export function authorityCertificate(keys: KeyPair): string {
  const certificatesAndRevocations = new asn1.BitString({ valueHex: Uint8Array.of(0b0000_0110), unusedBits: 1 });
  return issue(keys, keys.publicKey, 3650, [
    extension(OID.basicConstraints, sequence(yes(), new asn1.Integer({ value: 0 })), { critical: true }),
    extension(OID.keyUsage, certificatesAndRevocations, { critical: true }),
  ]);
}

/** `hosts` are canonical. */
export function serverCertificate(issuer: KeyPair, subject: KeyObject, hosts: string[], days = 30): string {
  const digitalSignature = new asn1.BitString({ valueHex: Uint8Array.of(0b1000_0000), unusedBits: 7 });
  const names = hosts.map((host) =>
    isAddress(host)
      ? implicit(7, Uint8Array.from(ipaddr.parse(withoutBrackets(host)).toByteArray()))
      : implicit(2, Buffer.from(host)),
  );
  return issue(issuer, subject, days, [
    extension(OID.basicConstraints, sequence(), { critical: true }),
    extension(OID.keyUsage, digitalSignature, { critical: true }),
    extension(OID.extendedKeyUsage, sequence(oid(OID.serverAuth))),
    extension(OID.subjectAltName, sequence(...names)),
  ]);
}
