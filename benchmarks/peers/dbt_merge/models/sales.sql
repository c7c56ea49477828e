{{ config(materialized="incremental", unique_key="id") }}

select * from read_csv('{{ env_var("FILE") }}')
