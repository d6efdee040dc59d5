"""The programs that the lab and the tests run: found, downloaded or built, and cached."""
