# From this folder: conda env create -f environment.yml
name: counting-course
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pytorch  # conda-forge leaves out CUDA where there is no NVIDIA card
  - torchvision
  - pip
  - pip:
      - --editable .  # the dependencies are listed in pyproject.toml
