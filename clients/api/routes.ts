import type { FastifyInstance, FastifyReply, FastifyRequest } from "fastify";
import type { Services } from "../../core/gateway/services.ts";
import { describeError } from "../../sdk/protocol/error.ts";
import { complete } from "./chat-completions.ts";
import { errorBody, statusOf } from "./errors.ts";
import { embed, findModel, listModels } from "./models.ts";
import { respond } from "./responses.ts";
import { invokeTool } from "./tools-invoke.ts";

type Endpoint = "chatCompletions" | "responses";

interface Route {
  method: "GET" | "POST";
  url: string;
  /** It is served while any of these is on, or always. */
  endpoints?: Endpoint[];
  bodyLimit?: number;
  handle(request: FastifyRequest, reply: FastifyReply, services: Services): unknown;
}

const EITHER: Endpoint[] = ["chatCompletions", "responses"];

const ROUTES: Route[] = [
  { method: "POST", url: "/v1/chat/completions", endpoints: ["chatCompletions"], handle: complete },
  { method: "POST", url: "/v1/responses", endpoints: ["responses"], handle: respond },
  { method: "GET", url: "/v1/models", endpoints: EITHER, handle: listModels },
  { method: "GET", url: "/v1/models/*", endpoints: EITHER, handle: findModel },
  { method: "POST", url: "/v1/embeddings", endpoints: EITHER, handle: embed },
  { method: "POST", url: "/tools/invoke", bodyLimit: 2 * 1024 * 1024, handle: invokeTool },
];

export function addRoutes(app: FastifyInstance, services: Services): void {
  for (const { method, url, endpoints, bodyLimit, handle } of ROUTES) {
    const refuse = (reply: FastifyReply, status: number, type: string, message: string): FastifyReply =>
      reply.code(status).send({ ...(!endpoints && { ok: false }), ...errorBody(type, message) });
    app.route({
      method: ["GET", "POST", "PUT", "PATCH", "DELETE"],
      url,
      bodyLimit,
      async onRequest(request, reply) {
        const on = services.home.config.current().config.gateway.http.endpoints;
        if (endpoints && !endpoints.some((name) => on[name].enabled)) {
          const remedy = `Run \`claw config set gateway.http.endpoints.${endpoints[0]}.enabled true\``;
          return refuse(reply, 404, "not_found", `This endpoint is off. ${remedy}`);
        }
        if (request.method === method) return undefined;
        return refuse(reply.header("allow", method), 405, "invalid_request_error", `Use ${method}`);
      },
      errorHandler(error, _, reply) {
        const status = statusOf(error);
        const type = status === 404 ? "not_found" : status < 500 ? "invalid_request_error" : "api_error";
        refuse(reply, status, type, services.scrubber.text(describeError(error)));
      },
      handler: async (request, reply) => handle(request, reply, services),
    });
  }
}
