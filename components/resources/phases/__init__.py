"""The phases that lifecycle.py lists. Each takes what it must wait for, and returns what the next one waits for."""
