-- Walks the ready items that have a deadline, in claim order, and compares each with its predicted finish:
-- `handling` seconds after its turn, and a turn comes every `interval` seconds. Without one, none is predicted.
-- `(deadline IS NULL) < true` is the spelling that the claim index can serve.
WITH line AS (
    SELECT id, sla_status, risk_at, date_part('epoch', deadline - %(now)s) AS seconds_left,
        row_number() OVER (ORDER BY deadline IS NULL, priority, deadline, id) AS place
    FROM workqueues_item
    WHERE queue_id = %(queue)s::bigint AND ready AND (deadline IS NULL) < true
        AND (expires_at IS NULL OR expires_at > %(now)s)
    ORDER BY deadline IS NULL, priority, deadline, id
    LIMIT %(most)s::bigint
), judged AS (
    SELECT *, %(handling)s::float + place * %(interval)s::float AS seconds_needed FROM line
)
SELECT count(*),
    count(*) FILTER (WHERE seconds_left > 0 AND seconds_needed > seconds_left),
    max(least(place, place * %(handling)s::float / (seconds_left - %(handling)s::float)))
        FILTER (WHERE seconds_left > %(handling)s::float),
    array_agg(id) FILTER (WHERE %(with_ids)s AND sla_status = 'ok' AND seconds_needed > seconds_left),
    -- With a margin, so that an item on the edge does not change its status at every look.
    array_agg(id) FILTER (
        WHERE %(with_ids)s AND sla_status = 'at_risk' AND seconds_needed * 1.2 < seconds_left
            AND (risk_at IS NULL OR risk_at > %(now)s)
    )
FROM judged
