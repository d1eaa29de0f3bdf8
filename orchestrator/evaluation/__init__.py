"""Measures reviews on changes whose answers are known."""
