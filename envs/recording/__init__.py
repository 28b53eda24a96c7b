"""Drives written to Parquet files, and read back."""
