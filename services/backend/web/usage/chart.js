import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";

const compact = new Intl.NumberFormat("en", { notation: "compact" });
const shortDay = new Intl.DateTimeFormat("en", { month: "short", day: "numeric", timeZone: "UTC" });

/**
 * A bar for each day.
 * @param {[day: string, amount: number][]} days
 * @param {string} noun What is counted.
 */
export function barChart(days, noun) {
  const [peakDay, peak] = days.reduce((most, day) => (day[1] > most[1] ? day : most));
  const top = roundUp(peak);
  const name = (/** @type {string} */ day) => shortDay.format(new Date(day));
  const bars = days.map(([day, amount]) => {
    const bar = h("span", { class: amount ? "bar" : "" });
    bar.style.height = `${(100 * amount) / top}%`;
    return h("div", { title: `${name(day)}: ${count(amount, noun)}` }, bar);
  });
  const spans = (/** @type {string[]} */ texts) => texts.map((text) => h("span", {}, text));
  const ends = days.filter((_, index) => index === 0 || index === days.length - 1);
  const label = `Each day's ${noun}s. The most were ${count(peak, noun)}, on ${name(peakDay)}.`;
  return h(
    "div",
    { class: "chart", role: "img", "aria-label": label },
    h("div", { class: "scale hint" }, spans([top, top / 2, 0].map((it) => compact.format(it)))),
    h("div", { class: "bars" }, bars),
    h("div", { class: "days hint" }, spans(ends.map(([day]) => name(day)))),
  );
}

/**
 * The top of the scale, which is round and has a whole half.
 * @param {number} peak
 */
function roundUp(peak) {
  const step = 2 * 10 ** Math.max(0, Math.floor(Math.log10(peak / 2)));
  return Math.max(step, Math.ceil(peak / step) * step);
}
