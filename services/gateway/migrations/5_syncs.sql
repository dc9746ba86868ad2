-- A row for each collection that has a source. Times are milliseconds since 1970.
CREATE TABLE syncs (
    collection TEXT PRIMARY KEY,
    -- JSON, with its secrets encrypted. Empty if the config file declares the source.
    source TEXT NOT NULL,
    due_at BIGINT NOT NULL,
    -- Empty, or if a person has asked for the next run, how many removals they have confirmed.
    request TEXT NOT NULL,
    -- Names the run that is under way. One whose lease has passed was cut off, and is due again.
    run TEXT NOT NULL,
    lease_until BIGINT NOT NULL,
    -- These two are JSON, or empty.
    progress TEXT NOT NULL,
    outcome TEXT NOT NULL,
    -- 0 until a run has succeeded.
    succeeded_at BIGINT NOT NULL
);

-- What is remembered of single files: the kind `problem` for a failure or a warning, and `page` for
-- what spares a crawl the download of a page.
CREATE TABLE sync_files (
    collection TEXT NOT NULL,
    kind TEXT NOT NULL,
    path TEXT NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (collection, kind, path)
);
