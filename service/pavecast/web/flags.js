// The cautions that the service puts on results.

import { html } from "./dom.js";
import { counted, label, sentence } from "./words.js";

const chip = (flag, meanings) =>
  html(
    flag === "synthetic_model" ? "span.chip.synthetic" : "span.chip",
    { title: meanings[flag] },
    label(flag),
  );

export const flagChips = (flags, meanings) =>
  html(
    "span.chips",
    flags.map((flag) => chip(flag, meanings)),
  );

/** Each flag that is on any of these results, with its meaning. With a noun, it says on how many. */
export function flagList(flagsOfResults, meanings, noun = null) {
  const counts = new Map();
  for (const flags of flagsOfResults) for (const flag of flags) counts.set(flag, (counts.get(flag) ?? 0) + 1);
  const item = ([flag, count]) =>
    html(
      "li",
      chip(flag, meanings),
      html("span", noun && html("b", counted(count, noun), ". "), sentence(meanings[flag])),
    );
  return counts.size ? html("ul.flags", { "aria-label": "Flags" }, [...counts].map(item)) : null;
}
