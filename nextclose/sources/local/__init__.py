"""Prices from the operator's own files, folders and long tables. Nothing is downloaded."""
