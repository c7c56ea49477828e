name: taxi
profile: taxi
flags:
  send_anonymous_usage_stats: false
models:
  taxi:
    +materialized: table
    source_trips:
      +materialized: view
