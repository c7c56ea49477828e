load_from:
  - python_module: lake_platform.definitions
