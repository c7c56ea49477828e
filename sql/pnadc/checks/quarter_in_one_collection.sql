-- Copies of a quarter have different ids, so the key would not notice them.
with quarters as (
    select distinct
        year,
        quarter,
        case when source_file like '%.bson%' then source_file else split_part(source_file, '/', 1) end as place
    from raw_pnadc
    where source_file like '%.bson%' or source_file like '%.rows.parquet'
)

select
    false as passed,
    concat(year, ' Q', quarter, ' is in both ', min(place), ' and ', max(place)) as message
from quarters
where year is not null and quarter is not null
group by year, quarter
having count(*) > 1
