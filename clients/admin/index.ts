// The gateway methods that only administer. No turn depends on them, so they are no part of the core.
import type { Method } from "../../core/gateway/method.ts";

export const ADMIN_METHODS: Readonly<Record<string, Method>> = {};
