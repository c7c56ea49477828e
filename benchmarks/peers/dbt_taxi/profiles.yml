taxi:
  target: local
  outputs:
    local:
      type: duckdb
      path: taxi.duckdb
      threads: 2
      settings:
        preserve_insertion_order: false
