with rejects as (
    select row_id, 'not_a_country' as reason
    from raw_country
    where not regexp_matches(coalesce(code, ''), '^[A-Za-z]{3}$')
)

select upper(code) as country_id, entity as country_name, year, pollution_death_share
from raw_country
anti join rejects using (row_id)
