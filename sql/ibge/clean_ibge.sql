-- The source's declaration flattens each record and folds its names.
select
    district_id, district, city_id, city,
    micro_region, meso_region, immediate_region, intermediate_region,
    state_id, state, state_abbreviation, region, region_abbreviation
from raw_ibge
