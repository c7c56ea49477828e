-- The first digit of a state's code is its region's.
select region_id, region
from (values (1, 'norte'), (2, 'nordeste'), (3, 'sudeste'), (4, 'sul'), (5, 'centro-oeste')) as listed(region_id, region)
