// The status page: what is wrong, each service's health, and recent calls.

/** @import { AuditRecord, Health, Page, ServiceHealth, Session, Source } from "../types.js" */
import { addressOf } from "../lib/address.js";
import { atGateway, request, requestAll, withQuery } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, messageOf } from "../lib/format.js";
import { keepFresh } from "../lib/polling.js";
import { faultOf } from "../tools/sources.js";
import { button } from "../ui/controls.js";
import { entry, nothing } from "../ui/entries.js";
import { badge, load, notice } from "../ui/feedback.js";
import { sheetPage, titled } from "../ui/sheet.js";
import { recordRow, recordsTable } from "./records.js";

const LOOKS = /** @type {const} */ ({
  healthy: { tone: "good", word: "Healthy", summary: "No problems found." },
  degraded: {
    tone: "warn",
    word: "Degraded",
    summary: "Toolyard is running, but a part of it is not.",
  },
  unhealthy: { tone: "bad", word: "Unhealthy", summary: "Something that Toolyard needs is down." },
});
/** Clients call these all the time, to look around. */
const DISCOVERY = ["list_agents", "list_skills", "list_tools", "get_details"];
const PATIENCE_MS = 20_000;
const [CALLS_SHOWN, RECORDS_AT_ONCE, MOST_PAGES] = [15, 200, 5];

/**
 * @param {Session} session
 * @returns {Page}
 */
export function statusPage(session) {
  const [services, calls] = [h("div", { class: "stack" }), h("div")];
  const show = () =>
    Promise.all([
      load(services, health, { ifChanged: true }),
      load(calls, () => recentCalls(session), { ifChanged: true }),
    ]);
  const trail = h("a", { href: addressOf("audit") }, "See the audit trail");
  const page = sheetPage(
    "Status",
    "It is checked every ten seconds. An API is judged by its recent calls.",
    [
      { element: titled("Health", button("Refresh", show), services), show },
      titled("Recent calls", trail, calls),
    ],
  );
  keepFresh(page.element, show);
  return page;
}

/**
 * A stack that has frozen must not leave its last good report standing.
 * @param {string} path
 */
function inTime(path) {
  return request(path, { signal: AbortSignal.timeout(PATIENCE_MS) });
}

async function health() {
  /** @type {[Health & { services: ServiceHealth[] }, Map<string, string>]} */
  const [{ status, services }, faults] = await Promise.all([inTime("/api/status"), apiFaults()]);
  for (const [check, { status, detail }] of services.flatMap((it) => Object.entries(it.checks))) {
    const source = /^(?:api|server):(.*)/.exec(check)?.[1];
    if (source && status !== "healthy" && !faults.has(source)) faults.set(source, detail ?? status);
  }
  const { tone, summary } = lookOf(status === "healthy" && faults.size ? "degraded" : status);
  const rows = [...faults].map(([name, fault]) =>
    entry({
      name: h("a", { href: addressOf("sources") }, name),
      badges: badge("Not working", "bad"),
      more: h("p", { class: "fault" }, fault),
    }),
  );
  return [
    notice(tone, summary),
    rows.length > 0 && h("ul", { class: "card entries", "aria-label": "APIs and servers" }, rows),
    h("ul", { class: "services", "aria-label": "Services" }, services.map(card)),
  ];
}

/** An API that has no address is no fault of the gateway's, and still cannot be called. */
async function apiFaults() {
  /** @type {Map<string, string>} */
  const faults = new Map();
  /** @type {Source[]} */
  const apis = await requestAll(atGateway("apis"), "apis").catch((error) => {
    faults.set("All APIs", messageOf(error));
    return [];
  });
  for (const api of apis) {
    const fault = faultOf(api);
    if (fault) faults.set(api.name, fault);
  }
  return faults;
}

/** @param {ServiceHealth} service */
function card({ service, status, version, replicas, checks, detail }) {
  const { tone, word } = lookOf(status);
  const facts = version ? `Version ${version} · ${count(replicas, "replica")}` : "Not answering";
  // The cause of a source's fault stands above the cards.
  const causes = Object.entries(checks)
    .filter(([, check]) => check.status !== "healthy")
    .map(([name, check]) =>
      /^(api|server):/.test(name)
        ? `${name.split(":")[1]} is not working.`
        : `${name}: ${check.detail ?? check.status}`,
    );
  return h(
    "li",
    { class: "card stack tight" },
    h("div", { class: "heading" }, h("h3", {}, service), badge(word, tone)),
    h("p", { class: "hint" }, facts),
    (causes.length ? causes : [detail]).map((cause) => cause && h("p", { class: "fault" }, cause)),
  );
}

/** @param {Health["status"]} status */
function lookOf(status) {
  return LOOKS[status] ?? LOOKS.unhealthy;
}

/** @param {Session} session */
async function recentCalls(session) {
  /** @type {AuditRecord[]} */
  const calls = [];
  for (let pages = 0, cursor; pages < MOST_PAGES && calls.length < CALLS_SHOWN; pages++) {
    /** @type {{ records: AuditRecord[], next_cursor: string | null }} */
    const page = await inTime(withQuery(atGateway("audit"), { limit: RECORDS_AT_ONCE, cursor }));
    calls.push(...page.records.filter(({ tool }) => tool && !DISCOVERY.includes(tool)));
    cursor = page.next_cursor;
    if (!cursor) break;
  }
  const rows = calls.slice(0, CALLS_SHOWN).map((record) => recordRow(record, session));
  return rows.length
    ? recordsTable("Recent calls", h("tbody", {}, rows))
    : nothing("No recent calls. Those from chat and from every client show here.");
}
