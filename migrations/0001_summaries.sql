-- What a writer answered. The key hashes its identity, the decoding settings and the prompt.
CREATE TABLE replies (
    id INTEGER PRIMARY KEY,
    key BLOB NOT NULL UNIQUE,
    writer TEXT NOT NULL,
    text TEXT NOT NULL CHECK (text <> ''),
    prompt_tokens INTEGER NOT NULL,
    reply_tokens INTEGER NOT NULL,
    -- Wall time since the reply before, so that the sum is right however many calls ran together.
    seconds REAL NOT NULL
);
CREATE INDEX replies_by_writer ON replies (writer);

-- The summary sets of each dataset; the highest id is the latest. A recipe and the events give the keys of a set's
-- replies, so those are not listed.
CREATE TABLE summary_sets (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    dataset TEXT NOT NULL COLLATE NOCASE,
    -- Where the dataset was found. Sets are looked up by name, so that they outlive a move.
    reference TEXT NOT NULL,
    -- One event of the dataset, as JSON. It tells appended data from other data under the same name.
    landmark TEXT NOT NULL,
    recipe TEXT NOT NULL,
    -- 0 until a command has come to its end with it.
    finished INTEGER NOT NULL,
    UNIQUE (dataset, recipe)
);
