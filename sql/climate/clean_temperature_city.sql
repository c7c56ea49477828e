-- Coordinates read 32.95N, or are signed. The few that differ are each parsed once.
with places as materialized (
    select
        latitude,
        longitude,
        try_cast(replace(regexp_replace(upper(latitude), '[ °]*[NS]$', '', 'g'), ',', '.') as double)
            * if(upper(latitude) like '%S', -1, 1) as north,
        try_cast(replace(regexp_replace(upper(longitude), '[ °]*[EW]$', '', 'g'), ',', '.') as double)
            * if(upper(longitude) like '%W', -1, 1) as east
    from (select distinct latitude, longitude from raw_temperature_city) as written
),

rejects as (
    select row_id, 'unreadable' as reason
    from raw_temperature_city
    join places using (latitude, longitude)
    where not coalesce(abs(north) <= 90 and abs(east) <= 180, false)
)

select date_time, avg_temperature, city, country, north as latitude, east as longitude
from raw_temperature_city
join places using (latitude, longitude)
anti join rejects using (row_id)
