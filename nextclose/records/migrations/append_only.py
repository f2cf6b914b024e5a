"""Triggers with which the database itself refuses to change the track record."""

from alembic import op


def protect(table: str) -> None:
    message = "'the track record is append-only'"
    if op.get_bind().dialect.name == "sqlite":
        action = f"BEGIN SELECT RAISE(ABORT, {message}); END"
    else:
        op.execute(
            "CREATE OR REPLACE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql "
            f"AS $$ BEGIN RAISE EXCEPTION {message}; END $$"
        )
        action = "EXECUTE FUNCTION refuse_change()"
    for change in ("UPDATE", "DELETE"):
        op.execute(f"CREATE TRIGGER {table}_no_{change.lower()} BEFORE {change} ON {table} FOR EACH ROW {action}")
