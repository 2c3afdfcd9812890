/**
 * Runs first in each page of an uploaded experiment. It passes jsPsych's trials to the page around
 * the frame, offers `window.yoked`, reports what goes wrong, and stands in for what a page with no
 * origin lacks. It guards nothing: the sandbox does that.
 *
 * A module would run too late. So the server joins the files of `bridge/`, and then this one, into
 * one plain script, in which they share a scope that the experiment cannot see.
 */

/** @typedef {(kind: string, text?: string) => void} Tell Sends word to `frame.js`. */

/** @returns {Tell} */
function greetOuterPage() {
  // What is sent through a port arrives even if this page is gone a moment later.
  const { port1: ours, port2: theirs } = new MessageChannel();
  const page = location.pathname + location.search;
  if (parent !== window) parent.postMessage({ yoked: "hello", text: page }, "*", [theirs]);
  return (kind, text) => ours.postMessage({ kind, text });
}

/** @returns {Record<string, any>} */
function readVariables() {
  try {
    return { ...JSON.parse(window.name) };
  } catch {
    return Object.fromEntries(new URLSearchParams(location.search));
  }
}

{
  /** @type {any} */
  const global = window;
  /** @type {{files: string[], readsPixels: boolean}} The server puts this before the script. */
  const { files, readsPixels } = global.yoked;
  const { yoked_page: { withdrawLabel, pointsColumn } = {}, ...variables } = readVariables();
  const tell = greetOuterPage();
  const { attach, finish, reportError } = followTimelines(tell, pointsColumn);

  global.yoked = Object.freeze({
    ...variables,
    /** @param {unknown} data */
    record(data) {
      if (Object(data) !== data || Array.isArray(data)) {
        throw new TypeError("yoked.record takes an object, such as {response: 'f', rt: 512}.");
      }
      tell("trial", asJson(data));
    },
    finish,
    attach,
  });

  reportProblems(tell, files, reportError);
  standInForStorage();
  loadOwnFilesAcrossOrigins(readsPixels);
  followFocus(tell);
  offerWithdrawalInFullScreen(tell, withdrawLabel);
}
