-- A text's vector, as little-endian 16-bit integers. The key hashes the encoder's identity, the token cap and the text.
CREATE TABLE vectors (
    key BLOB NOT NULL PRIMARY KEY,
    vector BLOB NOT NULL
);

-- What a hub repository held when it was last loaded, so that its vectors can be found without the model.
CREATE TABLE encoders (
    repository TEXT NOT NULL PRIMARY KEY,
    digest BLOB NOT NULL,
    width INTEGER NOT NULL
) WITHOUT ROWID;
