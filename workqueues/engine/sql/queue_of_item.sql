-- Raw, since every finish and progress call asks it.
SELECT queue_id FROM workqueues_item WHERE id = %(item)s::bigint
