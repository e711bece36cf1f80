-- One delivery per item and listening webhook. The webhooks are read here, and not passed in, so that one
-- deleted a moment ago gets none.
INSERT INTO workqueues_delivery (webhook_id, type, item_id, created_at, queued_at, due_at)
SELECT webhook.id, %(type)s::text, item_id, %(now)s, %(now)s, %(now)s
FROM workqueues_webhook AS webhook, unnest(%(items)s::bigint[]) AS item_id
WHERE webhook.queue_id = %(queue)s AND webhook.active AND %(type)s::text = ANY (webhook.events)
