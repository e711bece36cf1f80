-- The small fields come as one JSON document. Inputs come as an array, which spares escaping and parsing them.
WITH given AS MATERIALIZED (
    SELECT * FROM ROWS FROM (
        json_to_recordset(%(drafts)s::json) AS (
            id bigint, reference text, reference_key text, name text, notes text, tags text[], batch_row int,
            previous_id bigint, status workqueues_status, priority smallint, deadline timestamptz,
            risk_at timestamptz, not_before timestamptz, expires_at timestamptz, sla_status text, refusal text,
            cause text
        ),
        unnest(%(inputs)s::text[])
    )
), items AS (
    INSERT INTO workqueues_item (
        id, queue_id, batch_id, status, ready, priority, created_at, updated_at, queued_at,
        not_before, expires_at, deadline, risk_at, sla_status, exception_type, reason, cause, review, failed_at
    )
    SELECT id, %(queue)s::bigint, %(batch)s::bigint, status,
        status = 'queued' AND coalesce(not_before <= %(now)s, true),
        priority, %(now)s, %(now)s, greatest(not_before, %(now)s),
        not_before, expires_at, deadline, risk_at, coalesce(sla_status, ''),
        CASE WHEN refusal IS NULL THEN '' ELSE 'business' END, coalesce(refusal, ''), coalesce(cause, ''),
        CASE WHEN refusal IS NULL THEN '' ELSE 'open' END, CASE WHEN refusal IS NOT NULL THEN %(now)s END
    FROM given
), contents AS (
    INSERT INTO workqueues_itemcontent (
        item_id, queue_id, reference, reference_key, name, input, notes, tags, batch_row, previous_id
    )
    SELECT id, %(queue)s::bigint, reference, reference_key, coalesce(name, ''), unnest, coalesce(notes, ''),
        coalesce(tags, '{}'), batch_row, previous_id
    FROM given
)
INSERT INTO workqueues_figure (queue_id, hour, kind, count)
SELECT %(queue)s::bigint, date_trunc('hour', %(now)s, 'UTC'), 'added', count(*) FROM given
