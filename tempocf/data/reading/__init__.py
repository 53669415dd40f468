"""The one table reader: bytes (text), then cells (delimited, sources), columns, and values (numbers, times)."""
