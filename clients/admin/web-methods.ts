// The methods behind the web UI's pages.
import type { Method } from "../../core/gateway/method.ts";

export const WEB_METHODS: Readonly<Record<string, Method>> = {};
