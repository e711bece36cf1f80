-- Waits for a twin call that is still running, and then returns no row for its key.
INSERT INTO workqueues_storedanswer (key, request, answer, queue_id, item_id, created_at)
SELECT key, request, answer::text, %(queue)s::bigint, %(item)s::bigint, %(now)s
FROM json_to_recordset(%(answers)s::json) AS given (key uuid, request uuid, answer json)
ORDER BY key
ON CONFLICT (key) DO NOTHING
RETURNING 1
