with places as (
    select state_id, meso_region, count(distinct city_id) as cities, count(*) as districts
    from ibge_data
    group by state_id, meso_region
)

select
    region,
    state,
    meso_region,
    case when meso_region = '' then 0 else 1 end as meso_regions,
    cities,
    districts
from places
join ibge_data_states using (state_id)
order by region, state, meso_region
