// The ways in which a secret may be spelled once it has passed through a URL, JSON or base64.

/** The ways in which a value is written in a URL. */
export function urlForms(value: string): string[] {
  const component = encodeURIComponent(value.toWellFormed());
  const strict = component.replace(/[!'()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`);
  const forms = [
    component,
    strict,
    strict.replaceAll("%2F", "/"),
    strict.replaceAll("%20", "+"),
    pathSegment(value),
    encodeURI(value.toWellFormed()),
    new URLSearchParams({ "": value }).toString().slice(1),
  ];
  const lowerCase = forms.map((form) => form.replace(/%../g, (code) => code.toLowerCase()));
  return [...new Set([...forms, ...lowerCase, value])];
}

/** Leaves `:` and `@`, which a path may hold and which some servers do not decode. */
export function pathSegment(value: string): string {
  return encodeURIComponent(value.toWellFormed()).replaceAll("%3A", ":").replaceAll("%40", "@");
}

/** Libraries differ in what they escape beyond the minimum. */
function jsonForms(value: string): string[] {
  const quote = (text: string): string => JSON.stringify(text).slice(1, -1);
  const hex = (unit: string): string => unit.charCodeAt(0).toString(16).padStart(4, "0");
  const plain = quote(value);
  const ascii = plain.replace(/[^ -~]/g, (unit) => `\\u${hex(unit)}`);
  return [
    plain,
    quote(plain),
    ascii,
    plain.replaceAll("/", "\\/"),
    ascii.replaceAll("/", "\\/"),
    plain.replace(/[<>&]/g, (unit) => `\\u${hex(unit)}`),
    plain.replace(/[<>&'=]/g, (unit) => `\\u${hex(unit)}`),
    plain.replace(/[<>&'+`]|[^ -~]/g, (unit) => `\\u${hex(unit).toUpperCase()}`),
  ];
}

/** Inside longer base64 a value starts at one of three offsets, and its edge characters depend on its neighbours. */
function base64Forms(value: string): string[] {
  return [0, 1, 2].flatMap((offset) => {
    const bytes = Buffer.from("\0".repeat(offset) + value);
    const padded = bytes.toString("base64");
    const start = Math.ceil((offset * 4) / 3);
    const forms = [padded, padded.replace(/=+$/, ""), padded.slice(0, Math.floor((bytes.length * 4) / 3))];
    return forms
      .map((form) => form.slice(start))
      .flatMap((form) => [
        form,
        form.replaceAll("+", "-").replaceAll("/", "_"),
        form.replaceAll("/", "\\/"),
        encodeURIComponent(form),
      ]);
  });
}

/** Bytes are searched as Latin-1 text, so each form is also listed as its UTF-8 reads that way. */
export function formsOf(value: string): Set<string> {
  const forms = new Set([...urlForms(value), ...jsonForms(value), ...base64Forms(value)]);
  return new Set([...forms].flatMap((form) => [form, Buffer.from(form).toString("latin1")]));
}
