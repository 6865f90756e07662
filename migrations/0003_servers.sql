-- The address of the server that wrote a reply, or NULL for any other writer.
ALTER TABLE replies ADD COLUMN server TEXT;
-- 1 if a filter refused the prompt. The text then says why, and is no summary.
ALTER TABLE replies ADD COLUMN refused INTEGER NOT NULL DEFAULT 0;

-- Earlier replies came from the first server that a summary set names for their model, as far as can be told.
UPDATE replies
SET server = (
    SELECT recipe ->> '$.writer.settings.base_url'
    FROM summary_sets
    WHERE instr(replies.writer, 'remote ' || (recipe ->> '$.writer.settings.model') || ' at temperature ') = 1
    ORDER BY id
    LIMIT 1
)
WHERE writer LIKE 'remote %';
