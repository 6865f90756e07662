-- What a language model answered. The key hashes the model's identity, the decoding settings and the prompt.
CREATE TABLE replies (
    key BLOB NOT NULL PRIMARY KEY,
    text TEXT NOT NULL CHECK (text <> '')
) WITHOUT ROWID;
