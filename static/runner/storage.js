/**
 * What outlives the page: tokens, unsent items and how far a session got.
 *
 * Records live in localStorage, which is written at once, so that no display waits for a disk.
 * A browser may take seconds to flush it, so each is also copied to IndexedDB, which survives a
 * crash. Where localStorage is blocked or full, this tab's history entry still survives a reload.
 */

const PREFIX = "yoked/";
const TABLE = "records";
/** A stalled database must not stall the page. */
const PATIENCE_MS = 3000;

/** Dispatches "change" when it stops being durable. */
export class Store extends EventTarget {
  /** @type {Map<string, any>} */
  #spare = new Map(history.state?.spare);
  /** @type {Promise<IDBDatabase>} */
  #database = new Promise((resolve, reject) => {
    const opening = indexedDB.open("yoked", 1);
    opening.onupgradeneeded = () => opening.result.createObjectStore(TABLE);
    opening.onsuccess = () => resolve(opening.result);
    opening.onerror = reject;
  });
  durable = true;

  /** Takes from the copies whatever localStorage has lost, or had no room for. */
  async restore() {
    const restoring = this.#withCopies("readonly", (table) => {
      const reading = table.openCursor();
      reading.onsuccess = () => {
        const copy = reading.result;
        if (copy && !this.get(String(copy.key))) this.#write(String(copy.key), copy.value);
        copy?.continue();
      };
    });
    await Promise.race([restoring, new Promise((giveUp) => setTimeout(giveUp, PATIENCE_MS))]);
  }

  /**
   * @param {string} key
   * @returns {any} Null if there is none.
   */
  get(key) {
    return this.#spare.get(key) ?? JSON.parse(local((all) => all.getItem(PREFIX + key)) ?? "null");
  }

  /**
   * @param {string} prefix
   * @returns {any[]} The values whose keys start with it, in the order of their keys.
   */
  list(prefix) {
    return this.#keys(prefix).flatMap((key) => this.get(key) ?? []);
  }

  /**
   * @param {string} key
   * @param {unknown} value
   */
  put(key, value) {
    this.#write(key, value);
    this.#withCopies("readwrite", (table) => table.put(value, key));
  }

  /** @param {string[]} prefixes Every key that starts with one of them goes. */
  remove(...prefixes) {
    const keys = this.#keys(...prefixes);
    for (const key of keys) local((all) => all.removeItem(PREFIX + key));
    if (keys.filter((key) => this.#spare.delete(key)).length) this.#keepSpare();
    this.#withCopies("readwrite", (table) => {
      for (const prefix of prefixes) table.delete(IDBKeyRange.bound(prefix, `${prefix}\uffff`));
    });
  }

  /** @param {string[]} prefixes */
  #keys(...prefixes) {
    const ours = (local(Object.keys) ?? []).filter((key) => key.startsWith(PREFIX));
    const keys = new Set([...ours.map((key) => key.slice(PREFIX.length)), ...this.#spare.keys()]);
    return [...keys].filter((key) => prefixes.some((prefix) => key.startsWith(prefix))).sort();
  }

  /**
   * @param {string} key
   * @param {unknown} value
   */
  #write(key, value) {
    const refused = local((all) => all.setItem(PREFIX + key, JSON.stringify(value))) === null;
    if (!refused && !this.#spare.has(key)) return;
    this.#spare.set(key, value);
    this.#keepSpare();
  }

  #keepSpare() {
    keepInTab({ spare: [...this.#spare] });
  }

  /**
   * @param {IDBTransactionMode} mode
   * @param {(table: IDBObjectStore) => void} act
   */
  async #withCopies(mode, act) {
    try {
      const transaction = (await this.#database).transaction(TABLE, mode, { durability: "strict" });
      act(transaction.objectStore(TABLE));
      await new Promise((resolve, reject) => {
        transaction.oncomplete = resolve;
        transaction.onabort = reject;
      });
    } catch {
      this.durable = false;
      this.dispatchEvent(new Event("change"));
    }
  }
}

/**
 * @template Result
 * @param {(all: Storage) => Result} act
 * @returns {Result | null} Null if localStorage is blocked or full.
 */
function local(act) {
  try {
    return act(localStorage);
  } catch {
    return null;
  }
}

/**
 * For what this tab alone should know. It lasts through reloads, Back and Forward.
 *
 * @param {object} changes To `history.state`.
 * @param {string} [fragment] Replaces the address's.
 */
export function keepInTab(changes, fragment = location.hash) {
  const address = location.pathname + location.search + fragment;
  try {
    history.replaceState({ ...history.state, ...changes }, "", address);
  } catch {
    // Safari limits how often this may be done. The next write carries everything again.
  }
}
