-- Raw, since every result that comes through the UiPath API asks it.
-- An ended attempt's lease counts too: with it, a repeated or late result gets the engine's usual answer.
SELECT queue_id, coalesce(
    CASE WHEN try_number = %(try_number)s::int AND robot_id = %(robot)s::bigint THEN lease END,
    (
        SELECT lease FROM workqueues_attempt
        WHERE item_id = item.id AND try_number = %(try_number)s::int AND robot_id = %(robot)s::bigint
        ORDER BY number DESC
        LIMIT 1
    )
)
FROM workqueues_item item
WHERE id = %(item)s::bigint
