// The API key. It is kept for this tab only.

import { html, showDialog } from "./dom.js";

const ITEM = "pavecast-key";
const forget = document.querySelector("#forget-key");
let asking = null;

export const storedKey = () => sessionStorage.getItem(ITEM);

forget.hidden = !storedKey();
forget.addEventListener("click", () => {
  sessionStorage.removeItem(ITEM);
  location.reload();
});

/** Resolves to whether a key was given. Requests that are refused together share one prompt. */
export function askForKey() {
  asking ??= new Promise((resolve) => {
    const input = html("input", { type: "password", required: true, autocomplete: "off", pattern: "[ -~]+" });
    const form = html(
      "form.key",
      { method: "dialog" },
      storedKey() && html("p.fault", { role: "alert" }, "The service did not accept that key."),
      html("label.field", "API key", input),
      html("p.hint", "Ask whoever runs this service for one. It is forgotten when you close this tab."),
      html("button.primary", { value: "given" }, "Continue"),
    );
    const dialog = showDialog("This service needs a key", form);
    input.focus();
    dialog.addEventListener("close", () => {
      const given = dialog.returnValue === "given";
      if (given) sessionStorage.setItem(ITEM, input.value.trim());
      else sessionStorage.removeItem(ITEM);
      forget.hidden = !given;
      asking = null;
      resolve(given);
    });
  });
  return asking;
}
