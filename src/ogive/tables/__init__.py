"""Reading and writing users' files."""

from ogive.data.frames import beside
from ogive.tables.later import read_inputs
from ogive.tables.options import ReadOptions
from ogive.tables.roles import Dataset, read_dataset
from ogive.tables.schema import ColumnSchema, Schema
from ogive.tables.stored import schema_of
from ogive.tables.table import Table, read_table
from ogive.tables.writing import append_rows, write_table

__all__ = [
    "ColumnSchema",
    "Dataset",
    "ReadOptions",
    "Schema",
    "Table",
    "append_rows",
    "beside",
    "read_dataset",
    "read_inputs",
    "read_table",
    "schema_of",
    "write_table",
]
