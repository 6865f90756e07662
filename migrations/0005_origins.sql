-- Each dataset that has used a row: an imported one by its name in lower case, and any other by where it is.
CREATE TABLE datasets (
    id INTEGER PRIMARY KEY,
    origin TEXT NOT NULL
);

-- What a reply or a vector was made from. A row that several datasets share has an origin for each.
CREATE TABLE origins (
    dataset INTEGER NOT NULL,
    key BLOB NOT NULL,
    is_vector INTEGER NOT NULL,
    -- Little-endian 64-bit hashes: of the names of the nodes that a reply may show, or of a vector's text.
    marks BLOB NOT NULL,
    PRIMARY KEY (dataset, key)
) WITHOUT ROWID;

-- A hash of the rest of the row.
ALTER TABLE replies ADD COLUMN checksum INTEGER;
ALTER TABLE vectors ADD COLUMN checksum INTEGER;

-- The steps of a migration that SQL cannot take, until the program has taken them.
CREATE TABLE pending (step TEXT NOT NULL PRIMARY KEY) WITHOUT ROWID;
INSERT INTO pending SELECT 'checksums' WHERE EXISTS (SELECT 1 FROM replies);
INSERT INTO pending SELECT 'origins' WHERE EXISTS (SELECT 1 FROM replies) OR EXISTS (SELECT 1 FROM vectors);
