// Feishu's server API. Its own client needs Node, and is 5 MB.
import { AccessToken, type ChannelAccount, serviceAddress } from "claw/sdk";
import { type Answer, refusalOf, STALE_TOKEN } from "./failure.ts";

type Method = "GET" | "POST" | "PUT" | "PATCH" | "DELETE";

export interface Bot {
  open_id: string;
  app_name: string;
}

export interface Endpoint {
  URL: string;
  ClientConfig?: { PingInterval?: number };
}

const TIMEOUT_MS = 30_000;
const DOMAINS = new Map([
  ["feishu", "https://open.feishu.cn"],
  ["lark", "https://open.larksuite.com"],
]);

function rootOf(domain: unknown): string {
  const written = String(domain || "feishu").trim();
  return (
    DOMAINS.get(written.toLowerCase()) ??
    serviceAddress(written, "domain, unless it is feishu or lark,", "https://open.example.com")
  );
}

async function read<Result>(response: Response): Promise<Result> {
  const answer = (await response.json().catch(() => ({}))) as Answer;
  if (answer.code !== 0) throw refusalOf(answer, response);
  return answer as Result;
}

export class Api {
  readonly appId: string;
  readonly #root: string;
  readonly #secret: string | undefined;
  readonly #token = new AccessToken(async () => {
    const body = { app_id: this.appId, app_secret: this.#secret };
    const response = await this.#fetch("POST", "/open-apis/auth/v3/tenant_access_token/internal", body);
    const answer = await read<{ tenant_access_token: string; expire: number }>(response);
    return { token: answer.tenant_access_token, seconds: answer.expire };
  }, STALE_TOKEN);

  constructor({ settings, secrets }: ChannelAccount) {
    this.appId = String(settings.appId).trim();
    this.#root = rootOf(settings.domain);
    this.#secret = secrets.FEISHU_APP_SECRET;
  }

  /** Gives the answer's `data`. */
  async call<Data>(method: Method, route: string, body?: object, signal?: AbortSignal): Promise<Data> {
    return (await this.#signedIn<{ data: Data }>(method, route, body, signal)).data;
  }

  async bot(): Promise<Bot> {
    return (await this.#signedIn<{ bot: Bot }>("GET", "/bot/v3/info")).bot;
  }

  async endpoint(): Promise<Endpoint> {
    const body = { AppID: this.appId, AppSecret: this.#secret };
    return (await read<{ data: Endpoint }>(await this.#fetch("POST", "/callback/ws/endpoint", body))).data;
  }

  download(route: string, signal: AbortSignal): Promise<Response> {
    return this.#token.use(async (token) => {
      const response = await this.#fetch("GET", `/open-apis${route}`, undefined, token, signal);
      return response.ok ? response : read<never>(response);
    });
  }

  #signedIn<Result>(method: Method, route: string, body?: object, signal?: AbortSignal): Promise<Result> {
    return this.#token.use(async (token) => read(await this.#fetch(method, `/open-apis${route}`, body, token, signal)));
  }

  #fetch(method: Method, route: string, body?: object, token?: string, signal?: AbortSignal): Promise<Response> {
    const isJson = body !== undefined && !(body instanceof FormData);
    return fetch(this.#root + route, {
      method,
      headers: {
        ...(token && { authorization: `Bearer ${token}` }),
        ...(isJson && { "content-type": "application/json; charset=utf-8" }),
      },
      body: isJson ? JSON.stringify(body) : (body as FormData | undefined),
      signal: signal ?? AbortSignal.timeout(TIMEOUT_MS),
    });
  }
}
