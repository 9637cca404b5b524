# The dependencies are those of pyproject.toml, at the versions of requirements.lock.
name: asymlasso
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - pip
  - pip:
      - --requirement requirements.lock
      - --editable .
