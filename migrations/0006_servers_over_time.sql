-- The text encoders that servers have been seen to hold; the highest id is the latest. A server may ignore the name of
-- the model that it is asked for, so an encoder is known by its vector of a fixed word.
CREATE TABLE served_encoders (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    model TEXT NOT NULL,
    address TEXT NOT NULL,
    digest BLOB NOT NULL,
    -- Little-endian 16-bit integers, as in `vectors`.
    probe BLOB NOT NULL,
    UNIQUE (model, address, digest)
);

-- How often refused prompts had been sent again when this refusal came, or this text took a refusal's place.
ALTER TABLE replies ADD COLUMN round INTEGER NOT NULL DEFAULT 0;
