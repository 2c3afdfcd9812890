/**
 * What outlives the page: tokens, unsent items and how far a session got.
 *
 * IndexedDB, because it says when a write is on disk, which localStorage does not. Where it is
 * blocked or full, records go to this tab's history entry, which still survives a reload.
 */

const TABLE = "records";
/** A stalled database must not stall the task for good. */
const PATIENCE_MS = 10_000;

/** Dispatches "change" when it stops being durable. */
export class Store extends EventTarget {
  /** @type {IDBDatabase | null} */
  #database = null;
  /** @type {Map<string, any>} */
  #spare = new Map(history.state?.spare);
  durable = true;

  static async open() {
    const store = new Store();
    store.#database = await store.#guard((resolve, reject) => {
      const opening = indexedDB.open("yoked", 1);
      opening.onupgradeneeded = () => opening.result.createObjectStore(TABLE);
      opening.onsuccess = () => resolve(opening.result);
      opening.onerror = reject;
    });
    return store;
  }

  /**
   * @param {string} key
   * @returns {Promise<any>}
   */
  async get(key) {
    return this.#spare.get(key) ?? (await this.#transact("readonly", (table) => table.get(key)));
  }

  /**
   * @param {string} prefix
   * @returns {Promise<any[]>} The values whose keys start with it.
   */
  async list(prefix) {
    const stored = await this.#transact("readonly", (table) => table.getAll(keysFrom(prefix)));
    const spare = [...this.#spare].filter(([key]) => key.startsWith(prefix));
    return [...(stored ?? []), ...spare.map(([, value]) => value)];
  }

  /**
   * @param {string} key
   * @param {unknown} value
   * @param {IDBTransactionDurability} [durability] "strict" waits for the disk.
   */
  async put(key, value, durability = "strict") {
    const written =
      this.durable && (await this.#transact("readwrite", (t) => t.put(value, key), durability));
    if (written && !this.#spare.has(key)) return;
    this.#spare.set(key, value);
    this.#keepSpare();
  }

  /** @param {string[]} prefixes Every key that starts with one of them goes. */
  async remove(...prefixes) {
    const doomed = [...this.#spare.keys()].filter((key) => prefixes.some((p) => key.startsWith(p)));
    for (const key of doomed) this.#spare.delete(key);
    if (doomed.length) this.#keepSpare();
    await this.#transact("readwrite", (table) => prefixes.map((p) => table.delete(keysFrom(p)))[0]);
  }

  #keepSpare() {
    try {
      history.replaceState({ spare: [...this.#spare] }, "");
    } catch {
      // Safari limits how often this may be done. The next write carries everything again.
    }
  }

  /**
   * @param {IDBTransactionMode} mode
   * @param {(table: IDBObjectStore) => IDBRequest} act
   * @param {IDBTransactionDurability} [durability]
   */
  async #transact(mode, act, durability = "relaxed") {
    const database = this.#database;
    if (!database) return null;
    return this.#guard((resolve, reject) => {
      const transaction = database.transaction(TABLE, mode, { durability });
      const request = act(transaction.objectStore(TABLE));
      transaction.oncomplete = () => resolve(request.result);
      transaction.onabort = reject;
    });
  }

  /**
   * @param {(resolve: (value: any) => void, reject: (reason?: unknown) => void) => void} start
   * @returns {Promise<any>} Null if the operation fails or stalls.
   */
  async #guard(start) {
    let timer;
    try {
      return await new Promise((resolve, reject) => {
        timer = setTimeout(reject, PATIENCE_MS);
        start(resolve, reject);
      });
    } catch {
      this.durable = false;
      this.dispatchEvent(new Event("change"));
      return null;
    } finally {
      clearTimeout(timer);
    }
  }
}

/** @param {string} prefix */
function keysFrom(prefix) {
  return IDBKeyRange.bound(prefix, `${prefix}\uffff`);
}
