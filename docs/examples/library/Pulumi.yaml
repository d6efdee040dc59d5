name: machines
description: A cluster on machines that the same program makes
requiredPulumiVersion: ">=3.219.0"
runtime:
  name: python
  options:
    toolchain: pip
    virtualenv: .venv
