"""The dashboard forms that have been sent, so that sending one again repeats nothing."""

from sqlalchemy import Boolean, Column, DateTime, LargeBinary, Table

from yoked.db.tables.base import metadata, stamp

sent_forms = Table(
    "sent_forms",
    metadata,
    Column("digest", LargeBinary, primary_key=True),
    # Renewed by the process that is doing the work, so that others can tell if it has died.
    stamp("heard_at"),
    Column("finished", Boolean, nullable=False, server_default="false"),
    Column("overtaken_by_erasure", Boolean, nullable=False, server_default="false"),
    # The response, encrypted with a key that only the sender's browser can supply.
    Column("outcome", LargeBinary),
    Column("expires_at", DateTime(timezone=True), nullable=False, index=True),
)
