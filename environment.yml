# What `pip install .` needs, for Linux without Debian or root. docs/install.md has the commands.
name: cleave
channels:
  - conda-forge
dependencies:
  - python=3.11  # onnxruntime is late for the newest.
  - pip
  - git
  - cmake>=3.25
  - ninja
  - gxx=12
  - cli11=2
  - eigen=3.4
  - fmt=9
  - libhwy=1.1
  - libmd
  - mimalloc
  - minizip=4
  - nlohmann_json=3
  - nodejs  # Its npm installs protozero.
