sales:
  target: local
  outputs:
    local:
      type: duckdb
      path: "{{ env_var('DATABASE') }}"
      threads: 2
