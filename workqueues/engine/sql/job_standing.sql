-- Plain SQL because a job's robot runs it with every claim.
SELECT queue_id, stop_requested OR ended_at IS NOT NULL, took_item FROM workqueues_job WHERE id = %(job)s::bigint
