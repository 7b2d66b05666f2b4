// WhatsApp's side for baileys.js, the stand-in for the library: the same stanzas, as JSON and with no cryptography.
import { createHash } from "node:crypto";
import { BufferJSON } from "./baileys.js";

export const plainWire = (service) => ({
  serve(socket) {
    const send = (event) => socket.send(JSON.stringify(event, BufferJSON.replacer));
    const end = (code) => send({ end: code });
    const methods = {
      register() {
        service.device = {
          end,
          scan(qr) {
            service.isLinked = true;
            send({ scanned: qr });
          },
        };
      },
      login() {
        if (!service.isLinked) return end(401);
        service.device = { end, deliver: (stanza) => send({ stanza }) };
        for (const stanza of service.pending.values()) send({ stanza });
        return true;
      },
      logout: () => (service.isLinked = false),
      exists: (number) => service.numbers.has(number),
      receipt: (id) => service.pending.delete(id),
      read: (id) => service.read.push(id),
      typing: (to) => service.typing.push(to),
      message: (message) => service.accept(message),
    };
    socket.on("message", (text) => {
      const { tag, method, argument } = JSON.parse(String(text), BufferJSON.reviver);
      send({ tag, result: methods[method](argument) });
    });
  },
  seal: (_from, attrs, message) => ({
    attrs,
    content: [{ tag: "enc", content: Buffer.from(JSON.stringify(message, BufferJSON.replacer)) }],
  }),
  upload: ({ bytes }) => ({
    directPath: service.store(bytes),
    fileSha256: createHash("sha256").update(bytes).digest(),
  }),
});
