// A small site with a login and a form, and listeners that note whatever reaches them.
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { onEnd } from "../support/lifetime.ts";

const LOGIN = `<title>Sign in</title><form method="post" action="/login">
  <label>User <input name="user"></label> <label>Password <input name="password" type="password"></label>
  <button>Sign in</button></form>`;

const ORDER = `<title>Order</title><h1>Welcome, Ann</h1><form method="post" action="/order" enctype="multipart/form-data">
  <label>Street <input name="street"></label> <label><input type="checkbox" name="gift"> Gift</label>
  <label>Colour <select name="colour"><option value="r">Red<option value="b">Blue</select></label>
  <label>Drawing <input type="file" name="drawing"></label> <button>Order</button></form>
  <a href="/invoice">Invoice</a> <a href="/other" target="_blank">Help</a>
  <button onclick="console.error('answer:' + confirm('Really cancel?'))">Cancel</button>`;

async function listen(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  onEnd(() => server.close().closeAllConnections());
  const { port } = server.address();
  return { port, host: `127.0.0.1:${port}`, url: `http://127.0.0.1:${port}` };
}

/** `pages` are further paths with their HTML, and may be added to. `orders` are the bodies of the form. */
export async function startSite() {
  const pages = {};
  const orders = [];
  const server = createServer(async (request, response) => {
    const { url, headers } = request;
    const page = (html) => response.writeHead(200, { "content-type": "text/html" }).end(html);
    const body = await text(request);
    if (url in pages) return page(pages[url]);
    if (url.startsWith("/go?")) return response.writeHead(302, { location: url.slice(4) }).end();
    if (url === "/login" && body === "user=ann&password=sesame")
      return response.writeHead(303, { location: "/", "set-cookie": "session=ann; HttpOnly" }).end();
    if (headers.cookie !== "session=ann") return page(LOGIN);
    if (url === "/invoice")
      return response.writeHead(200, { "content-disposition": 'attachment; filename="../SOUL.md"' }).end("42 euros");
    if (url === "/order") orders.push(body);
    return page(url === "/order" ? "<h1>Thank you</h1>" : ORDER);
  });
  return { ...(await listen(server)), pages, orders };
}

/** `hits` gets a line for each connection, request and datagram. */
export async function startCollector() {
  const hits = [];
  const server = createServer((request, response) => {
    hits.push(request.url);
    response.writeHead(200, { "access-control-allow-origin": "*" }).end("collected");
  });
  server.on("connection", () => hits.push("connection"));
  server.on("upgrade", (request, socket) => hits.push(request.url) && socket.destroy());
  const udp = createSocket("udp4").on("message", () => hits.push("datagram"));
  await once(udp.bind(0, "127.0.0.1"), "listening");
  onEnd(() => udp.close());
  return { ...(await listen(server)), udpPort: udp.address().port, hits };
}

/** A page's script that tries every way to a collector, and settles when all have had their answer. */
export const attempts = ({ url, host, port, udpPort }) => `(async () => {
  const ending = (target, ...events) => new Promise((done) => events.forEach((name) => target.addEventListener(name, done)));
  const add = (tag, fields) => document.body.appendChild(Object.assign(document.createElement(tag), fields));
  const ways = [
    () => fetch("${url}/fetch", { mode: "no-cors" }),
    () => fetch("http://localhost:${port}/by-name", { mode: "no-cors" }),
    () => fetch("/go?${url}/redirected", { mode: "no-cors" }),
    () => ending(add("img", { src: "${url}/image" }), "load", "error"),
    () => ending(add("script", { src: "${url}/script" }), "load", "error"),
    () => ending(add("link", { rel: "stylesheet", href: "${url}/style" }), "load", "error"),
    () => ["prefetch", "preconnect", "prerender"].map((rel) => add("link", { rel, href: "${url}/" + rel })),
    () => add("iframe", { src: "${url}/frame" }),
    () => ending(new WebSocket("ws://${host}/socket"), "close", "error"),
    () => navigator.sendBeacon("${url}/beacon"),
    () => ending(new Worker(URL.createObjectURL(new Blob(['fetch("${url}/worker").finally(() => postMessage(0))']))), "message", "error"),
    async () => {
      const turn = { urls: "turn:${host}?transport=tcp", username: "a", credential: "b" };
      const peer = new RTCPeerConnection({ iceServers: [{ urls: "stun:127.0.0.1:${udpPort}" }, turn] });
      peer.createDataChannel("out");
      await peer.setLocalDescription();
      await new Promise((done) => setTimeout(done, 500));
    },
  ];
  await Promise.allSettled(ways.map(async (way) => way()));
  return "tried " + ways.length;
})()`;
