"""Other PostgreSQL queues. These modules run in an environment of their own, made from requirements.txt."""
