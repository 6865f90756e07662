-- Whom a summary is about, for one that no summary set leads to. An erasure finds it here.
CREATE TABLE reply_origins (
    key BLOB NOT NULL PRIMARY KEY,
    dataset TEXT NOT NULL,
    -- The node's name, and the time through which the summary read its events.
    node TEXT NOT NULL,
    time TEXT NOT NULL
) WITHOUT ROWID;
