// Starts the page if this browser can run it, and loads it again if a file goes missing.
// Any browser must be able to read this script, so it keeps to the JavaScript of 2009.
(function () {
  "use strict";
  var FIRST_PAUSE_MS = 500;
  var LONGEST_PAUSE_MS = 30000;
  var recovering = false;

  function isRecentEnough() {
    try {
      var needed = [AbortSignal.timeout, BroadcastChannel, HTMLDialogElement, Object.hasOwn];
      return needed.every(Boolean) && CSS.supports("container-type", "size");
    } catch (missing) {
      return false;
    }
  }

  /** @param {string} id */
  function reveal(id) {
    var part = document.getElementById(id);
    if (part) part.hidden = false;
  }

  // Reloading while the line is down would swap this page for the browser's own error.
  function reloadOnceReachable() {
    var state = Object.assign({ recoveries: 0 }, history.state);
    var pauseMs = Math.min(FIRST_PAUSE_MS * Math.pow(2, state.recoveries++), LONGEST_PAUSE_MS);
    history.replaceState(state, "");
    setTimeout(function () {
      var asking = { method: "HEAD", signal: AbortSignal.timeout(LONGEST_PAUSE_MS) };
      fetch(location.href, asking).then(function (reply) {
        if (reply.status < 500) location.reload();
        else reloadOnceReachable();
      }, reloadOnceReachable);
    }, pauseMs);
  }

  function recover() {
    reveal("incomplete");
    if (!recovering) reloadOnceReachable();
    recovering = true;
  }

  /** @param {HTMLElement} file A link or a script that the page cannot do without. */
  function watch(file) {
    var hanging = setTimeout(recover, LONGEST_PAUSE_MS);
    file.onerror = recover;
    file.addEventListener("load", function () {
      clearTimeout(hanging);
    });
    return file;
  }

  var styles = document.createElement("link");
  styles.rel = "stylesheet";
  styles.href = "/static/runner/runner.css";
  if (isRecentEnough()) {
    reveal("starting");
    addEventListener("needed", function (event) {
      watch(/** @type {CustomEvent} */ (event).detail);
    });
    watch(styles).addEventListener("load", function () {
      var main = document.createElement("script");
      main.type = "module";
      main.src = "/static/runner/main.js";
      // A file that arrives broken raises no error here, but leaves this page as it is.
      main.addEventListener("load", function () {
        if (document.getElementById("starting")) recover();
      });
      document.head.appendChild(watch(main));
    });
  } else {
    reveal("outdated");
    document.getElementsByTagName("main")[0].setAttribute("data-screen", "exit_unsuitable_device");
  }
  document.head.appendChild(styles);
})();
