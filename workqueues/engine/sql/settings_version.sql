-- Raw, since every call with a token asks it.
SELECT version::text FROM workqueues_settingsversion
