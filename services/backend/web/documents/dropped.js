// The files in what the user dropped or chose.

/** @typedef {{ path: string, file: File }} Upload */

/** What in a folder is no document: hidden files, Office's lock files, and installed packages. */
const PASSED_OVER = /^(\.|~\$|node_modules$)/;

/**
 * @param {File[]} files
 * @returns {Upload[]}
 */
export function filesChosen(files) {
  const uploads = files.map((file) => ({ path: file.webkitRelativePath || file.name, file }));
  const within = (/** @type {string} */ path) => path.split("/").slice(1);
  return uploads.filter(({ path }) => !within(path).some((name) => PASSED_OVER.test(name)));
}

/**
 * A file in a folder is named by its path, so that links between the folder's files resolve.
 * @param {DataTransfer} transfer
 * @returns {AsyncGenerator<Upload>}
 */
export function filesIn(transfer) {
  // These can be read only while the event is being handled.
  const items = [...transfer.items].map((item) => item.webkitGetAsEntry() ?? item.getAsFile());
  return walk(items.filter((item) => item !== null));
}

/**
 * @param {(FileSystemEntry | File)[]} entries
 * @returns {AsyncGenerator<Upload>}
 */
async function* walk(entries) {
  for (const entry of entries) {
    if (entry instanceof File) {
      yield { path: entry.name, file: entry };
    } else if (entry.isFile) {
      const file = await new Promise((resolve, reject) =>
        /** @type {FileSystemFileEntry} */ (entry).file(resolve, reject),
      );
      yield { path: entry.fullPath.slice(1), file };
    } else {
      const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
      /** @type {() => Promise<FileSystemEntry[]>} */
      const readSome = () => new Promise((resolve, reject) => reader.readEntries(resolve, reject));
      for (let some = await readSome(); some.length > 0; some = await readSome()) {
        yield* walk(some.filter(({ name }) => !PASSED_OVER.test(name)));
      }
    }
  }
}
