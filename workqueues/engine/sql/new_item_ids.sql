-- Ids are drawn first, so that they follow the order in which the items were given.
SELECT array(SELECT nextval('workqueues_item_id_seq') FROM generate_series(1, %(count)s::int))
