"""The files and flags that steps send to hosts, made from the config alone."""
