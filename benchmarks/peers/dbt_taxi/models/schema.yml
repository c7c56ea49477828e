version: 2
models:
  - name: trips
    columns:
      - name: trip_id
        data_tests: [unique, not_null]
