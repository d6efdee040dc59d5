name: empty
runtime: python
