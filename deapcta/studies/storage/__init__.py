"""How a study is stored. docs/storage.md describes the format."""
