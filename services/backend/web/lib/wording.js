// The gateway's errors are written for its API. These put them in the words of a form.

/** @type {[string | RegExp, string][]} */
const PHRASES = [
  [/^Invalid \w+: (?=`)/, ""],
  [/^Invalid \w+: in `source`, /, ""],
  ["Remove it first, or change it with PUT.", "Choose another name, or edit that one."],
  ["; `{}` drops them", ", or remove the stored ones"],
  [/send (`\w+`|them|the headers) again in an update/, "edit it and give $1 again"],
  [" List the tools to see their names.", ""],
];

/**
 * @param {string} message
 * @param {Record<string, string>} labels What the form calls each of the API's fields.
 */
export function inFormWords(message, labels) {
  return PHRASES.reduce((text, [from, to]) => text.replace(from, to), message).replace(
    /`(\w+)`/g,
    (quoted, field) => (Object.hasOwn(labels, field) ? `“${labels[field]}”` : quoted),
  );
}
