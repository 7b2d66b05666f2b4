// Hands a chat service's HTTP requests to the account that they are for. Its extension checks who sent them.
import type { FastifyInstance, FastifyReply, FastifyRequest } from "fastify";
import { type Account, accountsIn } from "../../host/channel-accounts.ts";
import { digestOf } from "../../state/digest.ts";
import { passToRoute } from "../extension-routes.ts";
import type { Services } from "../services.ts";

const MAX_BODY_BYTES = 1024 * 1024;
const TIMEOUT_MS = 30_000;

const pathsOf = ({ channel, id, isDefault, settings }: Account): (string | undefined)[] => [
  `/channels/${channel}/${id}`,
  ...(isDefault ? [`/channels/${channel}`] : []),
  settings.webhookPath,
];

/** A header that is one of the account's credentials is shown as its placeholder, which no caller can send itself. */
async function headersFor(request: FastifyRequest, { secrets }: Account, { scrubber }: Services): Promise<string[][]> {
  const digests = await Promise.all(
    secrets.map(({ value }) =>
      value().then(
        (text) => text && digestOf(text),
        () => "",
      ),
    ),
  );
  return Object.entries(request.headers).flatMap(([name, given]) => {
    const value = String(given);
    if (name === "cookie" || secrets.some(({ placeholder }) => value.includes(placeholder))) return [];
    const own = secrets[digests.indexOf(digestOf(value))];
    if (own) return [[name, own.placeholder]];
    return scrubber.text(value) === value ? [[name, value]] : [];
  });
}

async function pass(request: FastifyRequest, reply: FastifyReply, services: Services): Promise<FastifyReply> {
  const { pathname, search } = new URL(request.url, "http://gateway");
  const account = accountsIn(services.host.catalogue()).find(
    (each) => each.contribution.features?.includes("webhook") && pathsOf(each).includes(pathname),
  );
  if (!account)
    return (await passToRoute(request, reply, services)) ?? reply.code(404).type("text/plain").send("Not found\n");
  const { links } = await services.channels();
  const link = links.find(account.channel, account.id);
  const headers = await headersFor(request, account, services);
  const bytes = Buffer.isBuffer(request.body) ? request.body : new Uint8Array();
  const params = {
    method: request.method,
    query: services.scrubber.text(search),
    headers: Object.fromEntries(headers),
    bytes,
  };
  const answer = await (link &&
    links.call(link, "channel.webhook", params, { signal: AbortSignal.timeout(TIMEOUT_MS) }).catch(() => undefined));
  // The service tries again after this status, so nothing is lost.
  const { status, text = "", isJson } = answer ?? { status: 503 };
  reply.header("content-security-policy", "sandbox; default-src 'none'");
  return reply
    .code(status)
    .type(isJson ? "application/json" : "text/plain")
    .send(text);
}

/** Takes every path that no other route does, so an account's or an extension's path can shadow none of claw's. */
export function serveWebhooks(app: FastifyInstance, services: Services): void {
  void app.register(async (scope) => {
    scope.removeAllContentTypeParsers();
    scope.addContentTypeParser("*", { parseAs: "buffer", bodyLimit: MAX_BODY_BYTES }, (_, body, done) =>
      done(null, body),
    );
    const handler = (request: FastifyRequest, reply: FastifyReply): Promise<FastifyReply> =>
      pass(request, reply, services);
    scope.route({ method: ["GET", "POST", "PUT", "PATCH", "DELETE"], url: "/*", handler });
  });
}
