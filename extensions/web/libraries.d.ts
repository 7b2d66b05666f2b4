declare module "html-encoding-sniffer" {
  export default function sniff(
    bytes: Uint8Array,
    options: { xml: boolean; transportLayerEncodingLabel: string | undefined; defaultEncoding: string },
  ): string;
}

declare module "whatwg-mimetype" {
  export const MIMEType: { parse(text: string): { essence: string; parameters: Map<string, string> } | null };
}
