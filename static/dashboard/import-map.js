/** Hides the controls of a table's map that do not apply, and downloads the map as it stands. */

import { download } from "./downloads.js";

const form = /** @type {HTMLFormElement} */ (document.getElementById("map-form"));
const button = document.getElementById("download-map");

function showWhatApplies() {
  const isNumber = new FormData(form).get("kind") === "number";
  for (const part of form.querySelectorAll("[data-for-number]")) {
    part.toggleAttribute("hidden", !isNumber);
  }
  for (const part of form.querySelectorAll("[data-for-input]")) {
    part.toggleAttribute("hidden", !part.previousElementSibling?.querySelector(":checked"));
  }
}

form.addEventListener("change", showWhatApplies);
addEventListener("pageshow", showWhatApplies);
showWhatApplies();

button?.addEventListener("click", ({ detail }) => {
  const body = new FormData(form);
  body.delete("form_key");
  const url = `${form.getAttribute("action")}/map.toml`;
  if (detail < 2) void download(button, new Request(url, { method: "POST", body }));
});
