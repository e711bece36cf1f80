-- Hands the first ready items to the robots of `wants`, in turn: each gets the places from `first` to `last`.
-- The rows are locked in a materialised CTE; as a subquery it could be run again and take too many.
WITH next AS MATERIALIZED (
    SELECT id, priority, deadline FROM workqueues_item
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
), places AS (
    -- `chosen` are ready items that this transaction has locked already.
    SELECT coalesce(
        %(chosen)s::bigint[], array(SELECT id FROM next ORDER BY deadline IS NULL, priority, deadline, id)
    ) AS ids
), handed AS MATERIALIZED (
    SELECT want.robot, want.job, want.seconds, want.first + taken.n AS place, taken.id
    FROM places,
        json_to_recordset(%(wants)s::json) AS want (robot bigint, job bigint, seconds int, first int, last int),
        unnest(places.ids[want.first:want.last]) WITH ORDINALITY AS taken (id, n)
), claimed AS (
    UPDATE workqueues_item item SET
        status = 'processing',
        ready = false,
        attempt = item.attempt + 1,
        robot_id = handed.robot,
        job_id = handed.job,
        started_at = %(now)s,
        lease = gen_random_uuid(),
        lease_seconds = handed.seconds,
        lease_expires_at = %(now)s + make_interval(secs => handed.seconds),
        progress = '',
        outcome = '',
        version = item.version + 1,
        updated_at = %(now)s
    FROM handed
    WHERE item.id = handed.id
    RETURNING item.*, handed.place
)
SELECT id, queue_id, status, priority, deadline, risk_at, not_before, expires_at, sla_status,
    exception_type, reason, details, choices, review, output, analytics, decision, checkpoint, progress,
    attempt, try_number, retries, batch_id, version, created_at, updated_at,
    CASE WHEN assignee_id IS NOT NULL THEN (SELECT username FROM workqueues_account WHERE id = assignee_id) END,
    %(queue_name)s::text, content.*, lease::text, lease_expires_at
FROM claimed,
    LATERAL (
        SELECT name, reference, input, notes, tags FROM workqueues_itemcontent WHERE item_id = claimed.id LIMIT 1
    ) AS content
ORDER BY place
