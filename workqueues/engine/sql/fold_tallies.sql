-- Deleting and summing in one statement keeps every total the same for every reader.
WITH scopes AS MATERIALIZED (
    SELECT DISTINCT queue_id, batch_id FROM workqueues_tally WHERE NOT folded
), gone AS (
    DELETE FROM workqueues_tally WHERE id = ANY (array(
        SELECT member.id FROM scopes, LATERAL (
            SELECT id FROM workqueues_tally
            WHERE queue_id = scopes.queue_id AND batch_id = scopes.batch_id
            FOR UPDATE SKIP LOCKED
        ) AS member
    ))
    RETURNING *
)
INSERT INTO workqueues_tally (
    queue_id, batch_id, status, ready, sla_status, exception_type, cause, assignee_id,
    count, earlier_tries, folded
)
SELECT queue_id, batch_id, status, ready, sla_status, exception_type, cause, assignee_id,
    sum(count), sum(earlier_tries), true
FROM gone
GROUP BY queue_id, batch_id, status, ready, sla_status, exception_type, cause, assignee_id
HAVING sum(count) <> 0 OR sum(earlier_tries) <> 0
