// A place on the page that shows only its newest answer.

import { button, html, notice, replace } from "./dom.js";
import { sentence } from "./words.js";

export const failure = (error, ...parts) =>
  html("div", { role: "alert" }, notice("error", "No answer.", sentence(error.message), parts));

export class Outlet {
  #current = new AbortController();

  /** `explain(error)` may give what to show in place of the plain message. */
  constructor(selector, explain = () => null) {
    this.node = html(selector);
    this.explain = explain;
  }

  /** Shows what `build(signal)` gives, unless another call comes first. The old answer is dimmed meanwhile. */
  async show(build, waitMs = 0) {
    this.#current.abort();
    const { signal } = (this.#current = new AbortController());
    this.node.setAttribute("aria-busy", "true");
    if (waitMs) await new Promise((resume) => setTimeout(resume, waitMs));
    if (signal.aborted) return;
    let content;
    try {
      content = await build(signal);
    } catch (error) {
      if (signal.aborted) return;
      content =
        this.explain(error) ??
        failure(
          error,
          html(
            "div.row",
            button("Try again", () => this.show(build)),
          ),
        );
    }
    if (signal.aborted) return;
    const hadFocus = this.node.contains(document.activeElement);
    replace(this.node, content).setAttribute("aria-busy", "false");
    if (hadFocus) {
      this.node.tabIndex = -1;
      this.node.focus({ preventScroll: true });
    }
    const spoken = this.node.querySelector(".answer")?.textContent;
    if (spoken) announcer.textContent = spoken;
  }
}

// A screen reader hears the answer in words, not the whole of the charts and tables.
const announcer = document.body.appendChild(html("div.unseen", { role: "status" }));
