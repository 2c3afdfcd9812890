"""Postgres: tables, connections, migrations, the job queue and the private cluster."""
