-- Raw, since every add with a key asks it.
SELECT request, queue_id, answer FROM workqueues_storedanswer WHERE key = %(key)s::uuid
