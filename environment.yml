# The dependencies are those of pyproject.toml, at the versions of requirements.lock.
name: asymlasso
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.15 # some locked packages have no wheels for 3.15
  - pip
  - pip:
      - --requirement requirements.lock
      - --editable .
