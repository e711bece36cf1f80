-- One index lookup for each 16-byte piece of `digests`.
SELECT n, holder.item_id
FROM generate_series(0, length(%(digests)s::bytea) / 16 - 1) AS n,
    LATERAL (
        SELECT item_id FROM workqueues_takenreference
        WHERE digest = encode(substring(%(digests)s::bytea FROM n * 16 + 1 FOR 16), 'hex')::uuid
        LIMIT 1
    ) AS holder
