-- Raw, since every add with a key asks it.
SELECT request, answer FROM workqueues_storedanswer WHERE key = %(key)s::uuid
