// The server's and the phones' side of WhatsApp's real wire: Noise, binary stanzas, linking, and Signal sessions.
// It borrows the codec and the ciphers from the Baileys under test.
import { randomBytes } from "node:crypto";
import { DEVICE, GROUP, lidOf, numberOf, OWN, pnOf } from "./whatsapp.ts";

const SERVER = "s.whatsapp.net";
const DEVICE_LID = lidOf(OWN).replace("@", `:${DEVICE}@`);
const node = (tag, attrs = {}, content = undefined) => ({ tag, attrs, content });
const quiet = { level: "silent", child: () => quiet, trace() {}, debug() {}, info() {}, warn() {}, error() {} };

function noiseState(lib) {
  let [hash, salt, key, counter] = [Buffer.from(lib.NOISE_MODE), Buffer.from(lib.NOISE_MODE), undefined, 0];
  const iv = (count) => Buffer.from(count.toString(16).padStart(24, "0"), "hex");
  const derive = (data) => {
    const bytes = Buffer.from(lib.hkdf(data, 64, { salt, info: "" }));
    return [bytes.subarray(0, 32), bytes.subarray(32)];
  };
  const absorb = (data) => {
    hash = lib.sha256(Buffer.concat([hash, data]));
    return data;
  };
  return {
    absorb,
    mix(own, theirs) {
      [salt, key] = derive(lib.Curve.sharedKey(own.private, theirs));
      counter = 0;
    },
    encrypt: (data) => absorb(lib.aesEncryptGCM(data, key, iv(counter++), hash)),
    decrypt: (data) => [lib.aesDecryptGCM(data, key, iv(counter++), hash), absorb(data)][0],
    split() {
      const [theirs, ours] = derive(Buffer.alloc(0));
      let [reads, writes] = [0, 0];
      return {
        read: (data) => lib.aesDecryptGCM(data, theirs, iv(reads++), Buffer.alloc(0)),
        write: (data) => lib.aesEncryptGCM(data, ours, iv(writes++), Buffer.alloc(0)),
      };
    },
  };
}

/** `root` is the key pair that signs the server's certificates. */
export const noiseWire = (lib, root) => (service) => {
  const { proto, Curve, getBinaryNodeChild: child, getBinaryNodeChildren: children } = lib;
  const encode = (type, fields) => Buffer.from(type.encode(type.fromObject(fields)).finish());
  const people = new Map();
  let registration;
  let preKeys = [];

  function person(number) {
    const held = {};
    const store = {
      get: (type, ids) => Object.fromEntries(ids.map((id) => [id, held[type]?.[id]])),
      set: (data) => Object.entries(data).map(([type, values]) => (held[type] = { ...held[type], ...values })),
    };
    if (!people.has(number)) {
      const keys = lib.addTransactionCapability(store, quiet, { maxCommitRetries: 1, delayBetweenTriesMs: 0 });
      const creds = lib.initAuthCreds();
      people.set(number, { creds, signal: lib.DEFAULT_CONNECTION_CONFIG.makeSignalRepository({ creds, keys }, quiet) });
    }
    return people.get(number);
  }

  async function encryptFrom(number, message) {
    const { signal } = person(number);
    if (!(await signal.validateSession(DEVICE_LID)).exists) {
      const { eRegid, eIdent, eSkeyId, eSkeyVal, eSkeySig } = registration;
      const [once, publicKey] = [preKeys.pop(), lib.generateSignalPubKey];
      const session = {
        registrationId: Buffer.from(eRegid).readUInt32BE(),
        identityKey: publicKey(eIdent),
        signedPreKey: {
          keyId: Buffer.from(eSkeyId).readUIntBE(0, 3),
          publicKey: publicKey(eSkeyVal),
          signature: eSkeySig,
        },
        preKey: {
          keyId: lib.getBinaryNodeChildUInt(once, "id", 3),
          publicKey: publicKey(child(once, "value").content),
        },
      };
      await signal.injectE2ESession({ jid: DEVICE_LID, session });
    }
    const { type, ciphertext } = await signal.encryptMessage({ jid: DEVICE_LID, data: lib.encodeWAMessage(message) });
    return node("enc", { v: "2", type }, ciphertext);
  }

  /** As its addressee's phone reads it; in a group, one member's. */
  async function open(stanza) {
    const read = (bytes) => proto.Message.decode(lib.unpadRandomMax16(bytes));
    const reader = stanza.attrs.to === GROUP ? "15550000501" : numberOf(stanza.attrs.to);
    const { signal } = person(reader);
    const enc = child(
      children(child(stanza, "participants"), "to").find(({ attrs }) => numberOf(attrs.jid) === reader) ??
        (stanza.attrs.to === GROUP ? undefined : stanza),
      "enc",
    );
    const direct =
      enc && read(await signal.decryptMessage({ jid: DEVICE_LID, type: enc.attrs.type, ciphertext: enc.content }));
    if (stanza.attrs.to !== GROUP) return direct.deviceSentMessage?.message ?? direct;
    if (direct)
      await signal.processSenderKeyDistributionMessage({
        authorJid: DEVICE_LID,
        item: direct.senderKeyDistributionMessage,
      });
    return read(
      await signal.decryptGroupMessage({ group: GROUP, authorJid: DEVICE_LID, msg: child(stanza, "enc").content }),
    );
  }

  async function fileIn(message) {
    const type = ["document", "image", "audio", "video"].find((each) => message[`${each}Message`]);
    if (!type) return undefined;
    const { mediaKey, directPath } = message[`${type}Message`];
    const { cipherKey, iv } = await lib.getMediaKeys(mediaKey, type);
    return lib.aesDecryptWithIV(service.files.get(directPath).subarray(0, -10), cipherKey, iv);
  }

  function describeUser({ attrs, content }) {
    const number = attrs.jid ? numberOf(attrs.jid) : String(content[0].content).replace(/\D/g, "");
    const jid = attrs.jid ?? pnOf(number);
    if (!service.numbers.has(number)) return node("user", { jid }, [node("contact", { type: "out" })]);
    const devices = node("devices", {}, [node("device-list", {}, [node("device", { id: "0" })])]);
    const lid = jid.endsWith("@lid") ? [] : [node("lid", { val: lidOf(number) })];
    return node("user", { jid }, [node("contact", { type: "in" }), devices, ...lid]);
  }

  function bundleOf({ attrs: { jid } }) {
    const { registrationId, signedIdentityKey, signedPreKey } = person(numberOf(jid)).creds;
    const id = node("registration", {}, lib.encodeBigEndian(registrationId));
    return node("user", { jid }, [
      id,
      node("identity", {}, signedIdentityKey.public),
      lib.xmppSignedPreKey(signedPreKey),
    ]);
  }

  function answer(query) {
    const { xmlns } = query.attrs;
    if (child(query, "count")) return [node("count", { value: String(preKeys.length) })];
    if (child(query, "digest")) return [node("digest")];
    if (xmlns === "encrypt" && child(query, "list")) preKeys.push(...children(child(query, "list"), "key"));
    if (child(query, "key")) return [node("list", {}, children(child(query, "key"), "user").map(bundleOf))];
    if (xmlns === "usync")
      return [
        node("usync", {}, [node("list", {}, children(child(child(query, "usync"), "list"), "user").map(describeUser))]),
      ];
    if (xmlns === "w:m")
      return [node("media_conn", { auth: "a", ttl: "3600" }, [node("host", { hostname: "mmg.whatsapp.net" })])];
    if (child(query, "remove-companion-device")) service.isLinked = false;
    const members = [...service.numbers].map((number) =>
      node("participant", { jid: lidOf(number), phone_number: pnOf(number) }),
    );
    return xmlns === "w:g2"
      ? [node("group", { id: GROUP, subject: "Trip", addressing_mode: "lid" }, members)]
      : undefined;
  }

  /** What the phone answers to a QR code: it can only if the code holds the device's keys. */
  function pairSuccess(qr) {
    const [, , identity, secret] = qr.split("#")[1].split(",");
    const account = person(OWN).creds.signedIdentityKey;
    const inner = encode(proto.ADVDeviceIdentity, { rawId: 1, timestamp: 1, keyIndex: 1 });
    const signed = Buffer.concat([lib.WA_ADV_ACCOUNT_SIG_PREFIX, inner, Buffer.from(identity, "base64")]);
    const signature = { accountSignatureKey: account.public, accountSignature: Curve.sign(account.private, signed) };
    const details = encode(proto.ADVSignedDeviceIdentity, { details: inner, ...signature });
    const proof = encode(proto.ADVSignedDeviceIdentityHMAC, {
      details,
      hmac: lib.hmacSign(details, Buffer.from(secret, "base64")),
    });
    const device = node("device", { jid: `${OWN}:${DEVICE}@${SERVER}`, lid: DEVICE_LID });
    return node("iq", { from: SERVER, type: "set", id: "pair" }, [
      node("pair-success", {}, [node("device-identity", {}, proof), device]),
    ]);
  }

  function serve(socket) {
    const noise = noiseState(lib);
    const [ephemeral, lasting, issuer] = [Curve.generateKeyPair(), Curve.generateKeyPair(), Curve.generateKeyPair()];
    const frame = (bytes) => socket.send(Buffer.concat([lib.encodeBigEndian(bytes.length, 3), bytes]));
    const certificate = (signer, { public: key }) => {
      const details = encode(proto.CertChain.NoiseCertificate.Details, { issuerSerial: 0, key });
      return { details, signature: Curve.sign(signer.private, details) };
    };
    let transport;
    const send = (stanza) => frame(transport.write(lib.encodeBinaryNode(stanza)));
    const end = (code) => send(node("stream:error", { code: String(code) }));

    function hello(bytes) {
      const theirs = proto.HandshakeMessage.decode(bytes.subarray(7)).clientHello.ephemeral;
      for (const data of [bytes.subarray(0, 4), theirs, ephemeral.public]) noise.absorb(data);
      noise.mix(ephemeral, theirs);
      const sealed = noise.encrypt(lasting.public);
      noise.mix(lasting, theirs);
      const chain = encode(proto.CertChain, {
        leaf: certificate(issuer, lasting),
        intermediate: certificate(root, issuer),
      });
      frame(
        encode(proto.HandshakeMessage, {
          serverHello: { ephemeral: ephemeral.public, static: sealed, payload: noise.encrypt(chain) },
        }),
      );
    }

    function finish(bytes) {
      const { clientFinish } = proto.HandshakeMessage.decode(bytes.subarray(3));
      noise.mix(ephemeral, noise.decrypt(clientFinish.static));
      const { devicePairingData, userAgent } = proto.ClientPayload.decode(noise.decrypt(clientFinish.payload));
      transport = noise.split();
      service.version = userAgent.appVersion.tertiary;
      if (!devicePairingData)
        return send(service.isLinked ? node("success", { lid: DEVICE_LID }) : node("failure", { reason: "401" }));
      [registration, preKeys] = [devicePairingData, []];
      people.clear();
      service.device = { end, scan: (qr) => send(pairSuccess(qr)) };
      send(
        node("iq", { from: SERVER, type: "set", id: "refs" }, [
          node("pair-device", {}, [node("ref", {}, Buffer.from("2@ref"))]),
        ]),
      );
    }

    async function hear(bytes) {
      const stanza = await lib.decodeBinaryNode(transport.read(bytes.subarray(3)));
      const { id, to, type, xmlns } = stanza.attrs;
      if (id === "pair") {
        service.isLinked = true;
        end(515);
      } else if (stanza.tag === "iq" && type !== "result")
        send(node("iq", { from: SERVER, type: "result", id }, answer(stanza)));
      else if (stanza.tag === "chatstate") service.typing.push(to);
      else if (stanza.tag === "receipt" && type?.startsWith("read")) service.read.push(id);
      else if (stanza.tag === "receipt" || stanza.tag === "ack") service.pending.delete(id);
      else if (stanza.tag === "message") {
        const message = await open(stanza).catch(() => undefined);
        const error = message && service.accept({ id, to, message, bytes: await fileIn(message) });
        // As a phone does, which happens when a new session and a message of the old one cross.
        const own = to !== GROUP && numberOf(to) === OWN ? { recipient: to } : {};
        const again = [node("retry", { count: "1", id, v: "1" })];
        if (!message) send(node("receipt", { from: to, id, type: "retry", t: "1", ...own }, again));
        send(node("ack", { class: "message", from: to, id, ...(error && { error: String(error) }) }));
      }
      if (xmlns !== "passive") return;
      for (const held of service.pending.values()) send({ ...held, attrs: { ...held.attrs, offline: "1" } });
      send(node("ib", {}, [node("offline", { count: String(service.pending.size) })]));
      service.device = { end, deliver: send };
    }

    const steps = [hello, finish];
    let last = Promise.resolve();
    socket.on("message", (bytes) => (last = last.then(() => (steps.shift() ?? hear)(bytes))));
  }

  return {
    serve,
    async seal(from, attrs, message) {
      if (attrs.from !== GROUP) {
        const wrapped = attrs.recipient ? { deviceSentMessage: { destinationJid: attrs.recipient, message } } : message;
        return node("message", attrs, [await encryptFrom(from, wrapped)]);
      }
      const sealed = await person(from).signal.encryptGroupMessage({
        group: GROUP,
        meId: lidOf(from),
        data: lib.encodeWAMessage(message),
      });
      const item = { groupId: GROUP, axolotlSenderKeyDistributionMessage: sealed.senderKeyDistributionMessage };
      const key = await encryptFrom(from, { senderKeyDistributionMessage: item });
      return node("message", attrs, [key, node("enc", { v: "2", type: "skmsg" }, sealed.ciphertext)]);
    },
    async upload({ bytes }) {
      const mediaKey = randomBytes(32);
      const { cipherKey, iv, macKey } = await lib.getMediaKeys(mediaKey, "document");
      const sealed = lib.aesEncrypWithIV(Buffer.from(bytes), cipherKey, iv);
      const directPath = service.store(
        Buffer.concat([sealed, lib.hmacSign(Buffer.concat([iv, sealed]), macKey).subarray(0, 10)]),
      );
      return { mediaKey, directPath, fileSha256: lib.sha256(Buffer.from(bytes)), fileLength: bytes.length };
    },
  };
};
