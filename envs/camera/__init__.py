"""Paints what a camera sees. It is loaded only for an env that has one."""
