-- One row per state, taken from the districts that name it.
select distinct state_id, state, state_abbreviation, region, region_abbreviation
from clean_ibge
