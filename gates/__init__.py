"""The discipline loop: adapter → neutral call → the conversation's log → fold → rules → decision.

This runs on every tool call. What all calls import stays off typing, pathlib, subprocess and tomllib.
"""
