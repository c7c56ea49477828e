-- A lookup saved through pandas has lost its N/A names, and gets them back.
select
    location_id,
    coalesce(borough, 'N/A') as borough,
    coalesce(zone, 'N/A') as zone,
    coalesce(service_zone, 'N/A') as service_zone
from raw_taxi_zones
