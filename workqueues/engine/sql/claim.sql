-- Hands the first ready items to the robots of `wants`, in turn: each gets the places from `first` to `last`.
-- The rows are locked in a materialised CTE; as a subquery it could be run again and take too many.
-- They are then updated by ctid, which spares an index search. That passes over a row which someone
-- changed while this statement ran, just as if it were still locked.
WITH next AS MATERIALIZED (
    SELECT id, ctid FROM workqueues_item
    WHERE %(chosen)s::bigint[] IS NULL AND queue_id = %(queue)s::bigint AND ready
        AND (expires_at IS NULL OR expires_at > %(now)s)
        -- Postponed items are outside the index. If one has come due, it must be let in first.
        AND (%(ignore_due)s OR NOT EXISTS (
            SELECT FROM workqueues_item
            WHERE queue_id = %(queue)s::bigint AND status = 'queued' AND NOT ready AND not_before <= %(now)s
        ))
    ORDER BY deadline IS NULL, priority, deadline, id
    LIMIT %(count)s::int
    FOR UPDATE SKIP LOCKED
), line AS MATERIALIZED (
    SELECT array_agg(id) AS ids, array_agg(ctid) AS ctids, string_to_array(%(leases)s::text, ',') AS leases
    FROM (
        SELECT id, ctid FROM next
        UNION ALL
        -- `chosen` are ready items that this transaction has locked already.
        SELECT one, (SELECT ctid FROM workqueues_item WHERE id = one) FROM unnest(%(chosen)s::bigint[]) AS one
    ) AS locked
)
UPDATE workqueues_item item SET
    status = 'processing',
    ready = false,
    attempt = item.attempt + 1,
    robot_id = handed.robot,
    job_id = handed.job,
    started_at = %(now)s,
    lease = handed.new_lease,
    lease_seconds = handed.seconds,
    lease_expires_at = %(now)s + make_interval(secs => handed.seconds),
    progress = '',
    outcome = '',
    version = item.version + 1,
    updated_at = %(now)s
FROM (
    SELECT want.*, taken.n, taken.at, taken.new_lease, content.*
    FROM line,
        json_to_recordset(%(wants)s::json)
            AS want (turn int, robot bigint, job bigint, seconds int, first int, last int),
        unnest(ids[first:last], ctids[first:last], leases[first:last])
            WITH ORDINALITY AS taken (id, at, new_lease, n),
        LATERAL (
            SELECT name, reference, input, notes, tags FROM workqueues_itemcontent WHERE item_id = taken.id LIMIT 1
        ) AS content
    OFFSET 0
) AS handed
WHERE item.ctid = handed.at
-- From `id` on, these are the first fields of ItemRecord.
RETURNING handed.first + handed.n, handed.turn, lease, item.id, priority, deadline, risk_at, not_before,
    expires_at, sla_status, output, analytics, decision, checkpoint, attempt, try_number, retries, batch_id, version,
    created_at,
    CASE WHEN assignee_id IS NOT NULL THEN (SELECT username FROM workqueues_account WHERE id = assignee_id) END,
    name, reference, input, notes, tags
