-- Copies of a quarter have different ids, so the key would not notice them.
with quarters as (
    select distinct year, quarter, source_file
    from raw_pnadc
)

select
    false as passed,
    concat(year, ' Q', quarter, ' is in both ', min(source_file), ' and ', max(source_file)) as message
from quarters
where source_file like '%.bson%' and year is not null and quarter is not null
group by year, quarter
having count(*) > 1
