/** The width at which figures are downloaded. A paper's figures share one, so a page's fields do. */

const FIELDS = "input[data-journal-width]";

let millimetres = "";

document.addEventListener("input", ({ target }) => {
  if (!(target instanceof HTMLInputElement && target.matches(FIELDS))) return;
  millimetres = target.value;
  spread(target);
});

// What is not a number reads as empty, and would give a file of another width without a word.
document.addEventListener(
  "click",
  (event) => {
    const link = event.target instanceof Element && event.target.closest(".result-downloads a");
    if (!link || link.parentElement?.querySelector("input")?.reportValidity()) return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);

/** @param {() => void} redraw Replaces some of the fields, perhaps while one is being typed in. */
export function keepJournalWidth(redraw) {
  const typing = document.activeElement?.closest(FIELDS);
  redraw();
  spread(typing);
  if (typing && !typing.isConnected) document.getElementById(typing.id)?.focus({ preventScroll: true });
}

/** @param {Element | null} [typing] */
function spread(typing) {
  for (const downloads of document.querySelectorAll(".result-downloads")) {
    const field = downloads.querySelector("input");
    if (field && field !== typing) field.value = millimetres;
    for (const link of downloads.querySelectorAll("a")) {
      const url = new URL(link.href);
      if (millimetres) url.searchParams.set("width_mm", millimetres);
      else url.searchParams.delete("width_mm");
      if (url.href !== link.href) link.href = url.href;
    }
  }
}
