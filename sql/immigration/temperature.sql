with readings as materialized (
    select
        city,
        country,
        latitude,
        longitude,
        month(date_time) as month,
        year(date_time) * 12 + month(date_time) as months,
        avg_temperature
    from clean_temperature_city
    where upper(country) = 'UNITED STATES' and avg_temperature is not null
),

series as (
    select city, country, latitude, longitude, max(months) as last_month
    from readings
    group by city, country, latitude, longitude
),

-- A series has no state, so it must have the port city's name and lie near it.
candidates as (
    select
        port_code as iport,
        series.*,
        111.2 * sqrt(
            power(series.latitude - us_cities.latitude, 2)
            + power((series.longitude - us_cities.longitude) * cos(radians(us_cities.latitude)), 2)
        ) as kilometres
    from i94port
    join us_cities on us_cities.city || ', ' || us_cities.state_code = i94port.place
    join series on upper(series.city) = us_cities.city
),

-- Its coordinates are those of a grid cell, whose corners are up to 130 km from there.
nearest as (
    select *
    from candidates
    where kilometres <= 150
    qualify row_number() over (partition by iport order by kilometres, latitude, longitude) = 1
)

select
    iport,
    month,
    round(cast(avg(avg_temperature) as decimal(18, 8)), 3) as average_temperature,
    city,
    country,
    latitude,
    longitude
from nearest
join readings using (city, country, latitude, longitude)
where months > last_month - 30 * 12
group by iport, month, city, country, latitude, longitude
