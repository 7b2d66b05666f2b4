/** The paths below `openclaw/plugin-sdk` that resolve, from both 2026.3 and 2026.9. */
export const PATHS: string[] = `
  account-id agent-runtime allow-from boolean-param channel-actions channel-config-helpers channel-config-schema
  channel-contract channel-core channel-entry-contract channel-inbound channel-lifecycle channel-outbound
  channel-pairing channel-plugin-common channel-policy channel-reply-pipeline channel-send-result channel-setup
  command-auth compat config-contracts config-runtime core error-runtime infra-runtime media-runtime param-readers
  plugin-entry provider-auth provider-catalog provider-models provider-web-search reply-runtime routing runtime-store
  secret-input setup string-coerce-runtime testing text-runtime tool-plugin tool-results tool-send webhook-ingress
`
  .trim()
  .split(/\s+/);
