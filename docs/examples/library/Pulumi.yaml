name: machines
description: A cluster on machines that the same program makes
runtime:
  name: python
  options:
    virtualenv: .venv
