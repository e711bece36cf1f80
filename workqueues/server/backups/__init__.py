"""A backup is one zip file: each table as PostgreSQL's COPY writes it, the stored files, and a manifest.

It needs no pg_dump of a matching version, works through PgBouncer, restores into another major version
of PostgreSQL, and holds no SQL that a restore would have to trust.
"""
