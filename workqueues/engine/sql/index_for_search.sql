-- Setting the flag moves a row into the trigram index.
WITH next AS MATERIALIZED (
    SELECT item_id FROM workqueues_itemcontent
    WHERE NOT indexed
    ORDER BY queue_id, item_id
    LIMIT %(count)s::int
    FOR UPDATE SKIP LOCKED
)
UPDATE workqueues_itemcontent content SET indexed = true
FROM next
WHERE content.item_id = next.item_id
RETURNING 1
