-- A city is a municipality, which has one district or several.
select distinct city_id, city, state_abbreviation, region, meso_region, micro_region, state_id
from clean_ibge
