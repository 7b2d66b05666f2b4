import { callService, classifyFailure, type Endpoint, type ErrorResponse, type ModelFailure } from "claw/sdk";

function explain({ status, headers, body, text }: ErrorResponse<{ error?: unknown }>): ModelFailure {
  const words = typeof body?.error === "string" ? body.error : text;
  const missing = status === 404 && /^model ["'](.+)["'] not found/.exec(words)?.[1];
  if (missing) return classifyFailure({ status, message: `Ollama has no such model. Run \`ollama pull ${missing}\`` });
  const lacksTools = status === 400 && words.endsWith("does not support tools");
  const message = lacksTools ? `${words}. Choose another model, or set its compat.supportsTools to false` : words;
  return classifyFailure({ status, headers, message });
}

export function callOllama(endpoint: Endpoint, path: string, signal: AbortSignal, json?: object): Promise<Response> {
  const base = endpoint.baseUrl.replace(/(\/v1|\/api)?\/*$/, "");
  const headers = { ...(endpoint.apiKey && { authorization: `Bearer ${endpoint.apiKey}` }), ...endpoint.headers };
  return callService(`${base}/api/${path}`, { headers, json, signal }, explain);
}
