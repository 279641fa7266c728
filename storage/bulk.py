"""Many rows in one statement, with none of SQLAlchemy's cost for each.

Postgres gets the rows as one JSON value. Unlike COPY, that leaves no statement open while the sender works,
so the server can end the transaction of a worker that froze with a lock in hand.
"""

from collections.abc import Callable, Collection, Sequence
from datetime import UTC, datetime
from functools import cache
from typing import Any, cast

import msgspec
from sqlalchemy import (
    ARRAY,
    BigInteger,
    ColumnElement,
    Connection,
    Integer,
    LargeBinary,
    Result,
    Table,
    any_,
    bindparam,
    func,
    select,
)
from sqlalchemy.dialects import postgresql
from sqlalchemy.types import UserDefinedType

from .schema import Json, Names, UtcTime

Rows = Sequence[Sequence[Any]]

_encode = msgspec.json.Encoder().encode


class _Spelt(UserDefinedType[str]):
    """A value in Postgres's own text form, which is sent as it is."""

    cache_ok = True


def append(connection: Connection, table: Table, columns: Sequence[str], rows: Rows) -> None:
    """Insert `rows`, each a value for each of `columns`."""
    if rows:
        _insert(connection, table, columns, rows, "")


def append_new(
    connection: Connection, table: Table, columns: Sequence[str], rows: Rows
) -> Sequence[tuple[int, bytes]]:
    """Insert the rows whose unique `key` the table lacks. Gives their `pk` and `key`, in order."""
    if not rows:
        return []
    if _postgres(connection):
        new = _insert(connection, table, columns, rows, "ON CONFLICT (key) DO NOTHING RETURNING pk, key")
    else:
        # Python's sqlite3 returns nothing from many rows at once, but here no one else is writing.
        last = connection.scalar(select(func.max(table.c.pk))) or 0
        _insert(connection, table, columns, rows, "ON CONFLICT (key) DO NOTHING")
        new = connection.execute(
            select(table.c.pk, table.c.key).where(table.c.pk > last).order_by(table.c.pk)
        )
    return cast(Sequence[tuple[int, bytes]], new.all())


def change(connection: Connection, table: Table, columns: Sequence[str], rows: Rows) -> None:
    """Update rows. The first of `columns` finds each, and the others are set."""
    if not rows:
        return
    names, values = _columns(connection, table, columns, rows)
    key, update = names[0], f'UPDATE "{table.name}" AS stored SET'
    if _postgres(connection):
        settings = ", ".join(f"{name} = given.{name}" for name in names[1:])
        statement = f"{update} {settings} FROM {_given(table, names)} WHERE stored.{key} = given.{key}"
        _send(connection, statement, names, values)
    else:
        settings = ", ".join(f"{name} = ?" for name in names[1:])
        reordered = list(zip(*values[1:], values[0], strict=True))
        connection.exec_driver_sql(f"{update} {settings} WHERE {key} = ?", reordered)


def among(connection: Connection, column: ColumnElement[Any], values: Collection[Any]) -> ColumnElement[bool]:
    """`column IN values`, for any number of them."""
    binary = isinstance(column.type, LargeBinary)
    if _postgres(connection):
        # psycopg builds an array in Python, item by item.
        if binary:
            spelt = ",".join([f"\\\\x{value.hex()}" for value in values])
        elif isinstance(column.type, Integer):
            spelt = _encode(list(values))[1:-1].decode()
        else:
            return column == any_(bindparam(None, list(values), ARRAY(column.type)))
        array = bindparam(None, f"{{{spelt}}}", _Spelt())
        return column == any_(array.cast(ARRAY(LargeBinary if binary else BigInteger)))
    listed = _encode([value.hex() for value in values] if binary else list(values)).decode()
    each = func.json_each(listed).table_valued("value").c.value
    return column.in_(select(func.unhex(each) if binary else each))


def _insert(
    connection: Connection, table: Table, columns: Sequence[str], rows: Rows, tail: str
) -> Result[Any]:
    names, values = _columns(connection, table, columns, rows)
    # A column of nothing but nulls need not be sent.
    sent = [i for i, name in enumerate(columns) if table.c[name].server_default or _any(values[i])]
    names, values = [names[i] for i in sent], [values[i] for i in sent]
    into = f'INSERT INTO "{table.name}" ({", ".join(names)})'
    if _postgres(connection):
        return _send(connection, f"{into} SELECT * FROM {_given(table, names)} {tail}", names, values)
    marks = ", ".join("?" * len(names))
    return connection.exec_driver_sql(f"{into} VALUES ({marks}) {tail}", list(zip(*values, strict=True)))


def _postgres(connection: Connection) -> bool:
    return connection.dialect.name == "postgresql"


def _any(values: Sequence[Any]) -> bool:
    return values[0] is not None or values.count(None) < len(values)


def _columns(
    connection: Connection, table: Table, columns: Sequence[str], rows: Rows
) -> tuple[list[str], list[Sequence[Any]]]:
    """The quoted names, and each column's values as the database takes them."""
    spellings = _POSTGRES if _postgres(connection) else _SQLITE
    values: list[Sequence[Any]] = []
    for name, column in zip(columns, zip(*rows, strict=True), strict=True):
        spell = spellings.get(type(table.c[name].type))
        values.append([None if value is None else spell(value) for value in column] if spell else column)
    return [f'"{name}"' for name in columns], values


def _given(table: Table, names: Sequence[str]) -> str:
    types = (_postgres_type(table, name.strip('"')) for name in names)
    definitions = ", ".join(f"{name} {type_}" for name, type_ in zip(names, types, strict=True))
    return f"json_to_recordset(%s::json) AS given({definitions})"


def _send(connection: Connection, statement: str, names: Sequence[str], values: Rows) -> Result[Any]:
    rows = list(map(_row_type(tuple(names)), *values))
    return connection.exec_driver_sql(statement, (_encode(rows).decode(),))


@cache
def _postgres_type(table: Table, name: str) -> str:
    return table.c[name].type.compile(postgresql.dialect())  # type: ignore[no-untyped-call]


@cache
def _row_type(names: tuple[str, ...]) -> Callable[..., Any]:
    fields = [(name.strip('"'), Any, None) for name in names]
    return msgspec.defstruct("Row", fields, omit_defaults=True, gc=False)


def _sqlite_time(time: datetime) -> str:
    """As SQLAlchemy writes it."""
    return time.astimezone(UTC).isoformat(" ", "microseconds")[:26]


_BOTH: dict[type, Callable[[Any], str]] = {Names: ",".join, Json: lambda value: _encode(value).decode()}
_POSTGRES = _BOTH | {LargeBinary: lambda value: "\\x" + value.hex()}
_SQLITE = _BOTH | {UtcTime: _sqlite_time}
