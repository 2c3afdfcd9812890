/** Suggests a study's name from its title, until the researcher types one. */

const LONGEST_SLUG = 63;

const title = /** @type {HTMLInputElement} */ (document.getElementById("title"));
const slug = /** @type {HTMLInputElement} */ (document.getElementById("slug"));
let suggestion = "";

function suggest() {
  if (slug.value !== suggestion) return;
  const plain = title.value.normalize("NFKD").replace(/\p{Mark}/gu, "").toLowerCase();
  suggestion = (plain.match(/[a-z0-9]+/g) ?? []).join("-").slice(0, LONGEST_SLUG);
  slug.value = suggestion;
}

title.addEventListener("input", suggest);
// The title may have been typed before this script arrived.
suggest();

export {};
