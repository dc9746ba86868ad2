// Each MCP client's config for this deployment.

/** @import { Page, Session } from "../types.js" */
import { fill, h } from "../lib/dom.js";
import { showJson } from "../lib/json.js";
import { codeBlock, valueBlock } from "../ui/code.js";
import { labelled } from "../ui/controls.js";

/** The user's own key stays out of what is shown and copied. */
const BEARER = "Bearer YOUR_KEY";

/**
 * @param {Session} session
 * @returns {Page}
 */
export function connectPage({ about, me }) {
  // A person's client signs in through the browser.
  const needsKey = me.auth === "required" && !me.person;
  const endpoint = h(
    "select",
    { onchange: show },
    h("option", { value: "" }, "A few tools that find and run the rest"),
    h("option", { value: "/all" }, "Every tool, in one flat list"),
  );
  const configs = h("div", { class: "stack loose" });

  function show() {
    const url = about.mcp_url.replace(/\/$/, "") + endpoint.value;
    fill(
      configs,
      clients(url, me.auth === "required", needsKey).map(({ name, place, config }) =>
        h(
          "section",
          { class: "stack tight", "aria-label": name },
          h("div", { class: "row" }, h("h3", {}, name), h("span", { class: "hint" }, place)),
          config,
        ),
      ),
    );
  }

  const sheet = h(
    "div",
    { class: "sheet" },
    h(
      "header",
      { class: "stack" },
      h("h1", {}, "Connect a client"),
      h(
        "p",
        { class: "muted" },
        "Any MCP client reaches your documents and tools at one address.",
        needsKey && [" Put a key in place of ", h("code", {}, "YOUR_KEY"), "."],
        me.person && " The client opens your browser, where you allow it to act for you.",
      ),
      labelled(
        "What the client sees",
        endpoint,
        "They keep a model's context small, however many tools stand behind them.",
      ),
    ),
    configs,
  );
  return { element: sheet, show };
}

/**
 * @param {string} url
 * @param {boolean} isLocked
 * @param {boolean} needsKey
 */
function clients(url, isLocked, needsKey) {
  const headers = needsKey ? { Authorization: BEARER } : undefined;
  const env = needsKey ? { TOOLYARD_API_KEY: "YOUR_KEY" } : undefined;
  const flag = needsKey ? ` --header 'Authorization: ${BEARER}'` : "";
  const quoted = `'${url.replaceAll("'", "%27")}'`;
  const adk = `McpToolset(connection_params=StreamableHTTPConnectionParams(\n    url=${showJson(url)},${isLocked ? ` headers=${showJson({ Authorization: BEARER }, 0)},` : ""}\n))`;
  return [
    { name: "Any client", place: "Streamable HTTP", config: codeBlock(url) },
    {
      name: "Claude Code",
      place: "in a terminal",
      config: codeBlock(`claude mcp add --transport http toolyard ${quoted}${flag}`),
    },
    {
      name: "VS Code",
      place: ".vscode/mcp.json",
      config: valueBlock({ servers: { toolyard: { type: "http", url, headers } } }),
    },
    {
      name: "Cursor",
      place: ".cursor/mcp.json",
      config: valueBlock({ mcpServers: { toolyard: { url, headers } } }),
    },
    {
      name: "Claude Desktop",
      place: "claude_desktop_config.json, with the full path of toolyard as the command",
      config: valueBlock({
        mcpServers: { toolyard: { command: "toolyard", args: ["connect", url], env } },
      }),
    },
    { name: "Google ADK", place: "among an agent's tools", config: codeBlock(adk) },
  ];
}
